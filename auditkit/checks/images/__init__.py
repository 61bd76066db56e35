"""Checks of the saliency maps of image models."""
