format: 1
page: $OPS/ops-math/random/sim_thread_exponential/docs/aclnnSimThreadExponential.md
name: npu_sim_exponential_
checks:
  - 0 < lambd < 1e308
  - self.numel() * self.element_size() < 1 << 31
let:
  threads: 256 * min(ceil_div(self.numel(), 256), 624)
  advance: 4 * ceil_div(self.numel(), 4 * max(threads, 1))
  drawn:
    type: int[]
    cpp: >-
      std::apply([](int64_t seed, int64_t offset) { return Sizes{seed, offset}; },
      at::get_generator_or_default<at_npu::NPUGeneratorImpl>(generator,
      at_npu::detail::getDefaultNPUGenerator())->philox_engine_inputs(
      c10_npu::IsAclnnOnly() ? advance : 10))
    python: "[0, 0]"
call:
  count: self.numel()
  lambda_: lambd
  seed: drawn[0]
  offset: drawn[1]
samples:
  - tensor(..., 16), 0.5
  - tensor(1024, 1024)
