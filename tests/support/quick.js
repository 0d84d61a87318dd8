/** Saves the time that the tests' programs would spend on work that no test looks at. */
import path from 'node:path';

// The tests' models compile for longer than they run, so LLVM does not optimize them, and XLA writes their loops
// without MLIR, which halves the rest. An empty XLA_FLAGS leaves XLA as users have it.
process.env.XLA_FLAGS ??= [
  '--xla_backend_optimization_level=0',
  '--xla_llvm_disable_expensive_passes=true',
  // TensorFlow's XLA is older, and would end its process for --xla_cpu_use_fusion_emitters.
  '--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters',
].join(' ');

// No test depends on this machine's own WebGPU adapters. One that needs an adapter names its driver.
delete process.env.VK_DRIVER_FILES;
if (process.platform === 'linux') process.env.VK_ICD_FILENAMES ??= '/no/vulkan/driver.json';
else process.env.ANNEAL_ADAPTER ??= 'none';

/** For a program that reaches the network. All others lack these certificates, which each Node would parse at its start. */
export const CERTIFICATES = { NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS };
delete process.env.NODE_EXTRA_CA_CERTS;

/** For an install into a test's own folder: the real compiler, made quick. */
export const QUICK_COMPILER = { CXX: path.join(import.meta.dirname, 'quick-compiler.sh') };

/** Whether this is `npm run verify -- soak`, which also runs the tests that take too long for `npm test`. */
export const isSoak = Boolean(process.env.ANNEAL_SOAK);

/** How often a test repeats itself with other seeds or steps: `few` in `npm test`, and `many` in the soak. */
export const repeats = (few, many) => (isSoak ? many : few);
