/** Saves the time that the tests' programs would spend on work that no test looks at. */
import path from 'node:path';

// The tests' models compile for longer than they run, so LLVM does not optimize them. An empty XLA_FLAGS lets it.
process.env.XLA_FLAGS ??= '--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true';

/** For a program that reaches the network. All others lack these certificates, which each Node would parse at its start. */
export const CERTIFICATES = { NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS };
delete process.env.NODE_EXTRA_CA_CERTS;

/** For an install into a test's own folder: the real compiler, without its optimizations. */
export const QUICK_COMPILER = { CXX: path.join(import.meta.dirname, 'quick-compiler.sh') };

/** How often a test repeats itself with other seeds or steps: `few` in `npm test`, and `many` in `npm run verify -- soak`. */
export const repeats = (few, many) => (process.env.ANNEAL_SOAK ? many : few);
