"""Development boards: an Ethos-U in its vendor's system, and the room that the firmware leaves.

Each is a file in `data/`, in the format that users write for their own boards.
"""

BOARD_NAMES = (
    *("grove-vision-ai-v2", "openmv-ae3-hp", "openmv-ae3-he", "alif-e7-hp", "alif-e7-he", "alif-e8-u85"),
    *("imx93", "ek-ra8p1", "psoc-edge-e84", "m55m1", "corstone-300", "corstone-320"),
)
