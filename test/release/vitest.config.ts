import { defineConfig } from 'vitest/config';

// `npm run test:release`. Each file gets the helpers of the live tests, on the oldest Kubernetes that Tideway supports.
export default defineConfig({
  test: {
    include: ['test/release/*.release.ts'],
    globalSetup: ['test/global-setup.ts', 'test/release/global-setup.ts'],
    maxWorkers: 2,
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 60_000, interval: 50 } },
  },
});
