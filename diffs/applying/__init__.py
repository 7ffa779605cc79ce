"""Everything that writes: applying an approved plan, and making Terraformers."""
