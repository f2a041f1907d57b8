import { readFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { filesUnder, kindOfPath } from '../files.ts';
import type { Live } from '../options.ts';
import { programPath, runProgram } from '../programs.ts';
import { Remarks } from '../remarks.ts';
import type { Bundle } from './bundle.ts';

export const HELM_ENV = { HELM_NO_PLUGINS: '1', HELM_DEBUG: 'false' };

/** Helm renders the deepest template first, and all templates share one `.Release`. */
const FIRST_TEMPLATE = `chart/templates/${'0/'.repeat(40)}revision.yaml`;

/** Renders with the cluster's version, API list and objects. It reads from the cluster and writes nothing. */
export async function renderLive(bundle: Bundle, args: (more: string[]) => string[], live: Live): Promise<string> {
  const helm = programPath('helm');
  const isHelm3 = (await runProgram(helm, ['version', '--short'])).toString().startsWith('v3.');
  // No flag sets the revision.
  bundle.write(FIRST_TEMPLATE, `{{ $_ := set .Release "Revision" ${Math.trunc(live.revision)} }}`);
  const flags = [
    '--dry-run=server',
    ...(isHelm3 ? ['--validate'] : []),
    ...(live.upgrade ? ['--is-upgrade'] : []),
    ...(live.context ? [`--kube-context=${live.context}`] : []),
    // Of what goes to standard output, Helm would refuse a kind that is not served yet, and an object that is not its own.
    '--output-dir=rendered',
  ];
  const configs = live.kubeconfig
    ? [live.kubeconfig]
    : (process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? []);
  const env = { ...HELM_ENV, KUBECONFIG: configs.map((path) => resolve(path)).join(delimiter) };
  return bundle.unpacked(async (folder) => {
    await runProgram(helm, args(flags), { cwd: folder, env });
    const output = join(folder, 'rendered');
    const files = kindOfPath(output) ? filesUnder(output, new Remarks(), undefined, () => false) : [];
    return files.map((file) => readFileSync(file, 'utf8')).join('\n');
  });
}
