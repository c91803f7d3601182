"""Rockchip NPUs."""
