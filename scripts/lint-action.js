// actionlint reads only workflows, so this gives it the action's steps as a reusable workflow, and the manual's
// workflow as a user of the action. It needs actionlint on PATH, which also runs shellcheck if that is there.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { dump, load } from 'js-yaml';

const { inputs, runs } = load(readFileSync('action.yml', 'utf8'));
const typed = Object.entries(inputs).map(([name, input]) => [name, { ...input, type: 'string' }]);
const steps = {
  on: { workflow_call: { inputs: Object.fromEntries(typed) } },
  jobs: { action: { 'runs-on': 'ubuntu-latest', steps: runs.steps } },
};
const [, user] = /```yaml\n(name: tideway\n[^]*?)```/.exec(readFileSync('docs/ci.md', 'utf8'));

const folder = mkdtempSync(join(tmpdir(), 'tideway-action-'));
for (const name of ['.git', '.github/workflows']) mkdirSync(join(folder, name), { recursive: true });
cpSync('action.yml', join(folder, 'action.yml'));
writeFileSync(join(folder, '.github/workflows/steps.yaml'), dump(steps, { lineWidth: -1 }));
writeFileSync(join(folder, '.github/workflows/user.yaml'), user.replace('OWNER/tideway@REF', './'));
const { status, error } = spawnSync('actionlint', [], { cwd: folder, stdio: 'inherit' });
rmSync(folder, { recursive: true });
if (error) console.error(`actionlint cannot be run: ${error.message}`);
process.exitCode = status ?? 1;
