"""Local language models. Every module here but `names` imports torch, so import them late."""
