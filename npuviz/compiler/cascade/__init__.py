"""The planner: from lowered operations to the schedules that trade SRAM against cycles.

Read the modules in this order. Each carries the same small network one stage further:

    x 16x16x2 -> A, convolution 3x3 -> a 16x16x32 -> B, depthwise 3x3 stride 2 -> b 8x8x32
              -> C, convolution 1x1 -> y 8x8x8

    parts       the operations A, B and C, and their order
    storage     the bytes of x, a, b and y, and how long they live
    stripes     which rows each part computes in each iteration of a cascade
    overlap     writing y over the rows of x that are finished with
    cost        cycles for every stripe height, from the target's cost model
    plan        SRAM and cycles for one way to run consecutive parts
    search      the plans worth keeping, for every run of parts
    allocation  addresses for buffers that live for known steps
    schedule    a plan for each step, and an address for each buffer
    frontier    the fastest schedule for each amount of SRAM
    commands    one schedule as a program
"""
