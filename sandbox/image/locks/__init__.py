"""The conda-forge locks that ship with this version. `python -m reperform.sandbox.image.relock` remakes them."""
