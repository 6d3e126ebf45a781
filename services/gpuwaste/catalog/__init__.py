"""GPU models, EC2 instance types and list prices. `data/CREDITS.md` names the sources."""
