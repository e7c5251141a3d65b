"""The runner, which takes jobs from the store and sees them through."""
