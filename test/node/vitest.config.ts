import { defineConfig } from 'vitest/config';

// `npm run test:node`. Each file gets the helpers of the live tests, on a cluster that has one real node.
export default defineConfig({
  test: {
    include: ['test/node/**/*.node.ts'],
    globalSetup: ['test/global-setup.ts', 'test/node/global-setup.ts'],
    fileParallelism: false,
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 60_000, interval: 100 } },
  },
});
