"""npuviz's verdicts on Rockchip's NPUs against those of the real RKNN-Toolkit2."""
