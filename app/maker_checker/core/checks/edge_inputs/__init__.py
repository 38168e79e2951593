"""Whether changed functions still handle unusual inputs. `docs/edge-inputs.md` gives the rules."""
