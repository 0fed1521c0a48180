"""The back end for macOS, Windows and foreign images: a container of a Docker engine on this machine."""
