// Measures what `tideway check --against` catches, and what it fails wrongly, in repositories that you have cloned.
// It changes none of them and fetches nothing. From the project's root, with git, helm and kubectl on PATH:
//   npm run bench:mistakes -- plant [--seed 1] [--each 3] [--touched-charts] REPOSITORY...
//   npm run bench:mistakes -- commits [--last 20] [--touched-charts] REPOSITORY...
import { basename, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { editsIn, KINDS, type Edit } from './edits.ts';
import { WorkingCopy, type Verdict } from './working-copy.ts';

/** How many edits of a variant are tried, to find one that the referee can judge. */
const MOST_TRIES = 12;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seed: { type: 'string', default: '1' },
    each: { type: 'string', default: '3' },
    last: { type: 'string', default: '20' },
    'touched-charts': { type: 'boolean' },
  },
});
const [mode, ...repositories] = positionals;
const [seed, each, last] = [Number(flags.seed), Number(flags.each), Number(flags.last)];
if (
  (mode !== 'plant' && mode !== 'commits') ||
  repositories.length === 0 ||
  ![seed, each, last].every(Number.isInteger)
) {
  console.error('Usage: plant [--seed N] [--each N] REPOSITORY..., or commits [--last N] REPOSITORY...');
  process.exit(2);
}

const tally = new Map<string, { failed: number; of: number }>();

function record(row: string, fails: boolean): void {
  const { failed = 0, of = 0 } = tally.get(row) ?? {};
  tally.set(row, { failed: failed + Number(fails), of: of + 1 });
}

function check(copy: WorkingCopy, against: string): Verdict {
  if (flags['touched-charts']) copy.ignoreChartsWithout(copy.git('diff', '--name-only', against));
  return copy.check(against);
}

function print(heading: string, details: readonly string[]): void {
  console.log([heading, ...details.slice(0, 5).map((detail) => `    ${detail}`)].join('\n'));
}

function plant(copy: WorkingCopy, name: string): void {
  const random = xoroshiro128plus(seed);
  random.jump();
  const edits = editsIn(copy);
  const draw = (pool: Edit[]) => {
    for (let tries = 0; tries < MOST_TRIES && pool.length > 0; tries++) {
      const edit = pool.splice(uniformInt(random, 0, pool.length - 1), 1)[0]!;
      copy.reset();
      const planted = edit.plant();
      if (planted) return { ...edit, ...planted };
    }
    return undefined;
  };
  for (const kind of KINDS) {
    const ofKind = edits.filter((edit) => edit.kind === kind);
    const variants = [...new Set(ofKind.map(({ variant }) => variant))].sort();
    const pools = variants.map((variant) => ofKind.filter((edit) => edit.variant === variant));
    for (let done = 0; done < each && pools.length > 0;) {
      const pool = pools.shift()!;
      const planted = draw(pool);
      if (!planted) continue;
      pools.push(pool);
      done++;
      const { file, what, harm } = planted;
      const verdict = check(copy, 'HEAD');
      // An error about the input catches nothing, and is an alarm where there is no mistake.
      const fails = harm ? verdict.exitCode === 1 : verdict.exitCode !== 0;
      for (const row of harm
        ? [`caught: ${kind}`, `caught: in ${name}`, 'caught: of all']
        : ['harmless edits that fail'])
        record(row, fails);
      const word = harm ? (fails ? 'caught' : 'MISSED') : fails ? 'ALARM' : 'quiet';
      const heading = `${word} ${name} ${kind}, exit ${verdict.exitCode}: ${file}: ${what} (${harm ?? 'harmless'})`;
      print(heading, verdict.exitCode === 0 ? verdict.advice : verdict.failures);
    }
  }
}

function reviewCommits(copy: WorkingCopy, name: string): void {
  // Commits that change no manifest would make the test easy.
  const log = copy.git(
    'log',
    '--first-parent',
    '--min-parents=1',
    `-${last}`,
    '--format=%h %s',
    '--',
    '*.yaml',
    '*.yml',
    '*.tpl',
    ':!.github',
  );
  for (const line of log) {
    const [commit = ''] = line.split(' ');
    copy.reset(commit);
    const verdict = check(copy, `${commit}^`);
    record(`reviews that fail: in ${name}`, verdict.exitCode !== 0);
    record('reviews that fail: of all', verdict.exitCode !== 0);
    print(`${verdict.exitCode === 0 ? 'passed' : 'FAILED'} ${name} ${line}`, verdict.failures);
  }
}

for (const repository of repositories) {
  const copy = new WorkingCopy(repository);
  try {
    (mode === 'plant' ? plant : reviewCommits)(copy, basename(resolve(repository)));
  } finally {
    copy.remove();
  }
}
console.log();
for (const [row, { failed, of }] of [...tally].sort(([a], [b]) => a.localeCompare(b)))
  console.log(`${row}: ${failed} of ${of} (${Math.round((100 * failed) / of)}%)`);
