import { defineConfig } from 'vitest/config';

const project = (name: string, testTimeout: number) => ({
  test: {
    name,
    include: [`tests/${name}/**/*.test.js`],
    setupFiles: ['tests/support/setup.js'],
    testTimeout,
    hookTimeout: testTimeout,
  },
});

// `engine` loads TensorFlow into the test's own process, so `npm test` runs it under the native runtime's Node.
export default defineConfig({
  test: {
    // More than there are cores on a small machine, since most tests spend part of their time waiting.
    maxWorkers: 3,
    projects: [
      project('unit', 60_000),
      project('engine', 300_000),
      project('system', 600_000),
      project('verify', 600_000),
    ],
  },
});
