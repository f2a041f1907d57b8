// Which calls of a script must succeed. A real shell is the judge: it runs each script while `nc` always fails.
import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { callsOf } from '../../src/needs/shell/calls.ts';

const ENV: Record<string, string> = { HOST: 'db', ADDRESS: 'db:5432', HOSTS: 'cache:1,db:2', EMPTY: '' };

function callsIn(script: string) {
  return callsOf(['bash', '-c', script], {
    variable: (name) => ENV[name],
    file: () => undefined,
    isKnownProgram: () => false,
    failureOf: (program) => (program === 'nc' ? { output: '' } : undefined),
  });
}

const needsDb = (script: string) =>
  callsIn(script).some(({ program, args, isRequired }) => program === 'nc' && args.includes('db') && isRequired);

/** An endless wait ends as a failure, at its hundredth `sleep`. */
function succeedsWithoutDb(script: string): boolean {
  const stubs = `nc() { [[ " $* " != *" db "* ]]; }; run() { :; }; timeout() { shift; "$@"; }
    sleep() { [ $((naps += 1)) -lt 100 ] || exit 9; }; export -f nc run sleep`;
  const { status, error } = spawnSync('bash', ['-c', `${stubs}\n${script}`], {
    env: { PATH: process.env.PATH, ...ENV },
  });
  expect(error).toBeUndefined();
  return status === 0;
}

const WAITS = [
  'nc db',
  'until nc db; do sleep 1; done; run',
  'while ! nc "$HOST"; do echo waiting; sleep 1; done',
  'while true; do nc ${HOST} && break; sleep 1; done; run',
  'while :; do if nc db; then exit 0; fi; sleep 1; done',
  'set -euo pipefail\nnc db\nrun',
  'nc db && run',
  'nc db || exit 1; run',
  'nc db || { echo down; exit 1; }; run',
  'nc db; if [ $? -ne 0 ]; then exit 1; fi; run',
  'nc db; code=$?; run; exit $code',
  'for i in $(seq 60); do nc db && exec true; sleep 2; done; exit 1',
  'for i in {1..30}; do nc db && break; [ $i = 30 ] && exit 1; sleep 1; done; run',
  'for i in $(seq 1 600); do nc db && break; [ $i -eq 600 ] && exit 1; done; run',
  'for ((i = 0; i < 9; i++)); do nc db && exit; done; false',
  'ok=no; for i in 1 2 3; do if nc db; then ok=yes; break; fi; done; [ $ok = yes ] || exit 1; run',
  'i=0; while [ $i -lt 30 ]; do nc db && break; i=$((i + 1)); done; if [ $i -eq 30 ]; then exit 1; fi; run',
  'n=0; until nc db; do n=$((n + 1)); if (( n > 500 )); then exit 1; fi; sleep 1; done',
  'await() { until nc "$1"; do sleep 1; done; }; await cache; await db',
  'retry() { for i in 1 2; do "$@" && return 0; done; return 1; }; retry nc db || exit 1; run',
  'for h in cache db; do until nc $h; do sleep 1; done; done',
  'hosts=(cache db); for h in "${hosts[@]}"; do nc $h || exit 1; done',
  'for a in ${HOSTS//,/ }; do until nc ${a%%:*} ${a#*:}; do sleep 1; done; done',
  'until nc "${UNSET:-db}"; do sleep 1; done',
  'until nc db | grep -q ok; do sleep 1; done',
  'while [ "$(nc db)" != ok ]; do sleep 1; done',
  'until [[ $(nc db || echo down) == ok ]]; do sleep 1; done',
  'while true; do case "$(nc db)" in ok) break ;; *) sleep 1 ;; esac; done',
  'set -o pipefail; nc db | cat',
  'if [ -n "$HOST" ]; then until nc $HOST; do sleep 1; done; fi',
  `timeout 60 bash -c 'until nc "$1"; do sleep 1; done' _ db`,
  'cat <<EOF\nexit 0\nEOF\nnc \\\n  db # || true',
];

const GOES_ON = [
  'nc db || true',
  'nc db; run',
  'nc db | cat',
  'set -e; nc db || echo down; run',
  'set -e; nc db && echo up; run',
  'set -e; set +e; nc db; run',
  'set -e; if nc db; then run; fi',
  'nc db || nc cache',
  'for i in $(seq 60); do nc db && break; sleep 2; done; run',
  'i=0; until nc db || [ $i -ge 5 ]; do i=$((i + 1)); done; run',
  'n=0; until nc db; do ((n++)); [[ $n -gt 5 ]] && break; done; run',
  'until nc db; do sleep 1; done & run',
  '(nc db || exit 1); run',
  `timeout 60 bash -c 'until nc db; do sleep 1; done'; run`,
  'while nc db; do sleep 1; done',
  '! nc db',
  'if [ -n "$EMPTY" ]; then until nc db; do sleep 1; done; fi',
  '[ "$HOSTNAME" != db-1 ] && exit 0; until nc db; do sleep 1; done',
  'await() { until nc db; do sleep 1; done; }; run',
  'echo "until nc db; do sleep 1; done"',
  'cat <<EOF\nnc db\nEOF',
  'HOST=cache; nc $HOST',
  `trap 'exit 0' EXIT; nc db`,
  'while :; do until nc db; do break 2; done; break; done',
];

describe('a script', () => {
  it.each(WAITS)('needs the host: %s', (script) => {
    expect([needsDb(script), succeedsWithoutDb(script)]).toEqual([true, false]);
  });

  it.each(GOES_ON)('can do without it: %s', (script) => {
    expect([needsDb(script), succeedsWithoutDb(script)]).toEqual([false, true]);
  });

  it.each([
    ['a syntax error', 'until nc db; do'],
    ['endless recursion', 'f() { f; f; }; f; nc db'],
    ['deep nesting', `${'$('.repeat(5000)}x${')'.repeat(5000)}; nc db`],
    ['loops without number', `${'for i in {1..99}; do '.repeat(5)} run $i; ${'done; '.repeat(5)} nc db`],
  ])('requires nothing after %s', (_, script) => {
    expect(needsDb(script)).toBe(false);
  });

  it('is read to its end although a value keeps doubling', () => {
    expect(needsDb('x=a; until nc db; do x=$x$x; done')).toBe(true);
  });
});
