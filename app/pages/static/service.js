// What only a server's pages do: submit, ask, re-verify, watch and cancel a job, and give a key.

const root = new URL(document.body.dataset.root, location.href);
const byId = (id) => document.getElementById(id);
// The same characters that the server spells out.
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;
const harmless = (text) => text.replace(CONTROL, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

// The key's field has no name, so no form can put it in an address. Only this tab remembers it.
function remembered(key) {
  try {
    if (key) sessionStorage.setItem("reperform-key", key);
    return sessionStorage.getItem("reperform-key") ?? "";
  } catch {
    return "";
  }
}

async function post(path, body) {
  const key = byId("key").value.trim();
  if (!/^[!-~]+$/.test(key)) throw new Error("That is not a key.");
  const response = await fetch(new URL(path, root), {
    method: "POST",
    headers: { Authorization: `Bearer ${key}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  }).catch(() => Promise.reject(new Error("The server cannot be reached.")));
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) {
    const remedy = answer.remedy && response.status !== 401 ? ` Try: ${answer.remedy}` : "";
    throw new Error(`${answer.error ?? `The server answered ${response.status}`}.${remedy}`);
  }
  remembered(key);
  return answer;
}

function onSubmit(id, act) {
  const form = byId(id);
  form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [button, alert] = [form.querySelector("button"), form.querySelector("[role=alert]")];
    button.disabled = alert.hidden = true;
    try {
      await act(form);
    } catch (error) {
      alert.textContent = harmless(error.message).replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));
      alert.hidden = false;
    }
    button.disabled = false;
  });
}

function watch(trace) {
  const events = new EventSource(new URL(`api/jobs/${trace.dataset.job}/events`, root));
  events.addEventListener("trace", (event) => {
    const step = JSON.parse(event.data);
    if (step.seq <= Number(trace.dataset.seen)) return;
    trace.dataset.seen = step.seq;
    const [item, time, message] = ["li", "time", "bdi"].map((name) => document.createElement(name));
    time.textContent = step.time.slice(11, 19);
    message.textContent = harmless(step.message);
    item.append(time, message);
    trace.append(item);
    byId("state").textContent = "Running";
  });
  // The server draws the verdict, with all that qualifies it.
  events.addEventListener("end", () => {
    events.close();
    location.reload();
  });
  // A browser reconnects by itself after a lost connection, but not after a refusal.
  events.addEventListener("error", () => {
    if (events.readyState === EventSource.CLOSED) setTimeout(() => watch(trace), 5000);
  });
}

if (byId("key")) byId("key").value = remembered();
if (byId("trace")?.dataset.job) watch(byId("trace"));

async function start(path, order) {
  location.assign(new URL(`jobs/${(await post(path, order)).job_id}`, root));
}

onSubmit("submit", (form) => {
  const given = [...new FormData(form)].filter(([, value]) => value.trim());
  return start("api/jobs", { ...Object.fromEntries(given), fresh: form.elements.fresh.checked });
});
onSubmit("ask", (form) => {
  const { evidence, validators, ...asked } = Object.fromEntries(new FormData(form));
  const addresses = evidence.split("\n").map((line) => line.trim());
  return start("api/questions", { ...asked, evidence: addresses.filter(Boolean), validators: Number(validators) });
});
onSubmit("reverify", (form) => start(`api/runs/${form.dataset.record}/reverify`));
onSubmit("cancel", async () => {
  const job = await post(`api/jobs/${byId("trace").dataset.job}/cancel`);
  if (!job.finished) throw new Error("The job goes on: others submitted it too, or its record is being filed.");
  location.reload();
});
onSubmit("session", async () => {
  await post("api/session");
  location.reload();
});

byId("console")?.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
});
