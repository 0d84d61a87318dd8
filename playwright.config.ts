import { defineConfig } from '@playwright/test';

// The journeys are written once. The project's name tells tests/journeys/workbench.js which host to start.
export default defineConfig({
  testDir: 'tests/journeys',
  timeout: 240_000,
  expect: { timeout: 60_000 },
  fullyParallel: true,
  workers: 2,
  forbidOnly: Boolean(process.env.CI),
  reporter: 'list',
  projects: [{ name: 'browser' }, { name: 'electron' }],
});
