noinline fn twice(x: f32) f32 {
    return 2 * x;
}

export fn scale(data: [*]addrspace(.global) f32) callconv(.nvptx_kernel) void {
    const index = @workItemId(0);
    data[index] = twice(data[index]) + 1;
}
