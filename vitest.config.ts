import { configDefaults, defineConfig } from 'vitest/config';

const LIVE_TESTS = 'test/**/*.live.test.ts';
/**
 * `npm run test:quick`. These start no process and set no variable, so one worker evaluates the source once for all of
 * them. A file that imports a module with hooks, such as test/cli.ts, cannot be among them.
 */
const QUICK_TESTS = [
  'test/{cel,kube,learn,prove,rules,secrets,values,controller-runtime,day-two}/*.test.ts',
  'test/check/{as-tideway,cases,change,contention,findings,help,indirect-needs,known,network,operators}.test.ts',
  'test/check/{owners,quiet,revisions,schema,variants}.test.ts',
  'test/cliques/{faults,why}.test.ts',
  'test/cluster/{lease,virtual-clock}.test.ts',
  'test/deployers/{argocd,eno,flux,helm,kapp,kubectl}.test.ts',
  'test/diagnose/{deletion,deployers,pods,ranking}.test.ts',
  'test/engine/{declared-order,fingerprint,ledger,shortcuts,tombstones}.test.ts',
  'test/readiness/{built-in,custom,expressions}.test.ts',
  'test/web/{critical-path,phase-views}.test.ts',
];
/** The fault simulations bundle themselves, and need no second transform. */
const server = { deps: { external: [/\/\.tools\/faults-/] } };

/** The default of one second is too short for a busy machine. */
const expect = { poll: { timeout: 60_000, interval: 50 } };

export default defineConfig({
  test: {
    globalSetup: 'test/global-setup.ts',
    // Each worker runs a control plane and several commands at once. More would starve each other on two cores.
    maxWorkers: 2,
    projects: [
      {
        test: {
          name: 'quick',
          include: QUICK_TESTS,
          exclude: [...configDefaults.exclude, LIVE_TESTS],
          isolate: false,
          testTimeout: 120_000,
          hookTimeout: 120_000,
          expect,
        },
      },
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: [...configDefaults.exclude, LIVE_TESTS, ...QUICK_TESTS],
          server,
          testTimeout: 120_000,
          hookTimeout: 120_000,
          expect,
        },
      },
      {
        test: {
          name: 'live',
          include: [LIVE_TESTS],
          globalSetup: 'test/control-plane/global-setup.ts',
          server,
          testTimeout: 180_000,
          hookTimeout: 180_000,
          expect,
        },
      },
    ],
  },
});
