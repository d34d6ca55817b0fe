// Sets up the GWS barrier at which the workgroups of a cooperative launch meet.
// scripts/build-kernels compiles it into built-gws/, for the GPUs whose device library uses one.

// `others` is the number of workgroups, less one.
extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, 1))) void rosehip_set_up_gws(unsigned others) {
  __builtin_amdgcn_ds_gws_init(others, 0);
}
