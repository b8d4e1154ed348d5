"""The widgets that choose a scene, edit it and play it."""
