// Times the review of a one-file change in a generated GitOps repository, against a bare start of Node.js when the
// cache is warm, and against Helm and Kustomize alone when it is empty.
// From the project's root: npm run bench -- review
// OVERLAYS and RELEASES set its size. The large one has SCALE times the clusters. APPLICATIONS adds a first check of
// that many Applications of charts.
import { execFile, execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import { programPath } from '../src/load/programs/run-program.ts';
import { fleet, FLEET_URL, type FleetSize } from '../test/app/fleet.ts';

const setting = (name: string, otherwise: number): number => Number(process.env[name] ?? otherwise);
const [RUNS, SCALE, APPLICATIONS] = [setting('RUNS', 3), setting('SCALE', 10), setting('APPLICATIONS', 0)];
const CLUSTERS = 4;
const PROGRAM = resolve(process.env.TIDEWAY ?? 'dist/tideway.cjs');
const size = {
  clusters: CLUSTERS,
  apps: Math.ceil(setting('OVERLAYS', 100) / CLUSTERS),
  releases: Math.ceil(setting('RELEASES', 80) / CLUSTERS),
};
const scratch = mkdtempSync(join(tmpdir(), 'tideway-bench-'));
const run = promisify(execFile);
const enqueue = pLimit(availableParallelism());

/** Commits a repository, and then edits one file of it. */
function repository(name: string, shape: FleetSize) {
  const [cwd, cache] = [join(scratch, name), join(scratch, 'cache')];
  const { files, renders } = fleet(shape);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const git = (...args: string[]) => execFileSync('git', args, { cwd, stdio: 'pipe' });
  git('init');
  git('remote', 'add', 'origin', FLEET_URL);
  git('add', '.');
  git('-c', 'user.name=Bench', '-c', 'user.email=bench@example.com', 'commit', '--no-gpg-sign', '--message=First');
  appendFileSync(join(cwd, 'values/service-0/cluster-0.yaml'), 'image: example.com/web:2.0\n');

  const check = async (...args: string[]): Promise<void> => {
    const options = { cwd, env: { ...process.env, TIDEWAY_CACHE: cache }, maxBuffer: 2 ** 28 };
    const { stdout } = await run(process.execPath, [PROGRAM, 'check', '--format=json', ...args], options);
    const { read } = (JSON.parse(stdout) as { coverage: { read: number } }).coverage;
    if (read !== renders.length) throw new Error(`${read} of the ${renders.length} sources of ${name} were read`);
  };
  const programs = { helm: programPath('helm'), kustomize: programPath('kustomize', 'kubectl') };
  const build = basename(programs.kustomize).startsWith('kubectl') ? 'kustomize' : 'build';
  return {
    check,
    review: () => check('--against=HEAD'),
    emptyCache: () => rmSync(cache, { recursive: true, force: true }),
    renderAlone: () =>
      Promise.all(
        renders.map(({ tool, args }) =>
          enqueue(() => run(programs[tool], [tool === 'helm' ? 'template' : build, ...args], { cwd })),
        ),
      ),
  };
}

const seconds: Record<string, number> = {};

async function time(name: string, runs: number, work: () => Promise<unknown>, prepare?: () => void): Promise<number> {
  const times: number[] = [];
  while (times.length < runs) {
    prepare?.();
    const start = performance.now();
    await work();
    times.push((performance.now() - start) / 1000);
  }
  const median = times.sort((a, b) => a - b)[runs >> 1]!;
  seconds[name] = +median.toFixed(3);
  return median;
}

try {
  const ratios: Record<string, { ratio: number; target: number }> = {};
  const compare = (name: string, ratio: number, target: number) =>
    (ratios[name] = { ratio: +ratio.toFixed(2), target });
  const small = repository('small', size);
  const node = await time('node -e 0', 9, () => run(process.execPath, ['-e', '0']));
  const alone = await time('helm and kustomize alone', RUNS, small.renderAlone);
  const cold = await time('review, cold', RUNS, small.review, small.emptyCache);
  const warm = await time('review, warm', Math.max(RUNS, 3), small.review);
  compare('warm / node -e 0', warm / node, 12);
  compare('cold / helm and kustomize alone', cold / alone, 1.3);
  if (SCALE > 1) {
    const large = repository('large', { ...size, clusters: CLUSTERS * SCALE });
    await time(`filling the cache, ${SCALE} times the size`, 1, large.review);
    const name = `warm, ${SCALE} times the size`;
    compare(`${name} / warm`, (await time(`review, ${name}`, RUNS, large.review)) / warm, 3);
  }
  if (APPLICATIONS > 0) {
    const charts = repository('charts', { clusters: 1, apps: 0, releases: APPLICATIONS });
    const name = `${APPLICATIONS} Applications`;
    const helm = await time(`${name}, helm alone`, 1, charts.renderAlone);
    const first = await time(`${name}, cold`, 1, charts.check, charts.emptyCache);
    await time(`${name}, warm`, RUNS, charts.check);
    compare(`${name}, cold / helm alone`, first / helm, 1.3);
  }
  console.table(Object.fromEntries(Object.entries(seconds).map(([name, median]) => [name, { seconds: median }])));
  console.table(ratios);
} finally {
  rmSync(scratch, { recursive: true });
}
