"""Getting an installation right: `gpuwaste init` and `gpuwaste doctor`."""
