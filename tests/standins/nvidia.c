/* What is asked of libcuda and libnvidia-ml, from their documentation. Like them, it needs its devices and
   memfd_create, and finds only the cards whose devices it can open. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct { const char *name, *device; int minor, capability; size_t mebibytes; } CARDS[] = {
    {"NVIDIA A100-SXM4-40GB", "nvidia3", 3, 80, 40960}, {"Tesla T4", "nvidia0", 0, 75, 15360}};
static int found[2], count;

static int opens(const char *device) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", access(DEVICES, F_OK) ? "/dev" : DEVICES, device);
  return open(path, O_RDWR) >= 0;
}

int cuInit(unsigned flags) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  if (memfd_create("cuda", 0) < 0 || !opens("nvidiactl") || !opens("nvidia-uvm")) return 304;
  count = 0;
  for (int card = 0; card < 2; card++)
    if (opens(CARDS[card].device) && (!visible || strchr(visible, '0' + card))) found[count++] = card;
  return count ? 0 : 100;
}
int cuGetErrorName(int error, const char **name) {
  *name = error == 100 ? "CUDA_ERROR_NO_DEVICE" : "CUDA_ERROR_OPERATING_SYSTEM";
  return 0;
}
int cuDriverGetVersion(int *version) { *version = 12040; return 0; }
int cuDeviceGetCount(int *number) { *number = count; return 0; }
int cuDeviceGet(int *card, int place) { *card = found[place]; return 0; }
int cuDeviceGetName(char *name, int size, int card) { snprintf(name, size, "%s", CARDS[card].name); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int card) { *bytes = CARDS[card].mebibytes << 20; return 0; }
int cuDeviceGetUuid(char *id, int card) { memset(id, 0xa0 + card, 16); return 0; }
int cuDeviceGetPCIBusId(char *id, int size, int card) { snprintf(id, size, "00FE:F%d:00.0", card); return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int card) {
  *value = attribute == 75 ? CARDS[card].capability / 10 : CARDS[card].capability % 10;
  return attribute != 75 && attribute != 76;
}

int nvmlInit_v2(void) { return opens("nvidiactl") ? 0 : 9; }
int nvmlSystemGetDriverVersion(char *version, unsigned size) { snprintf(version, size, "550.54.15"); return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char *id, const int **handle) {
  *handle = &CARDS[id[6] - '0'].minor;
  return 0;
}
int nvmlDeviceGetMinorNumber(const int *handle, unsigned *minor) { *minor = *handle; return 0; }
