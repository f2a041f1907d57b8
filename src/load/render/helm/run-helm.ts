// Runs `helm template` on a sandbox, with no cluster or against one.
import { readFileSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import type { LiveOptions } from '../../config/load-options.ts';
import { filesUnder, kindOfPath } from '../../files/files.ts';
import { programPath, runProgram } from '../../programs/run-program.ts';
import { Sandbox } from '../sandbox.ts';
import { withApiProxy } from './api-proxy.ts';
import { helmVersion } from './helm-version.ts';
import { revealPasswordsIn } from './password-probe.ts';

const HELM_ENV = { HELM_NO_PLUGINS: '1', HELM_DEBUG: 'false' };

/** Helm renders the deepest template first, and all templates share one `.Release`. */
const FIRST_TEMPLATE = `chart/templates/${'0/'.repeat(40)}revision.yaml`;

export function renderOffline(sandbox: Sandbox, args: readonly string[]): Promise<string> {
  return sandbox.render(programPath('helm'), args, { ...HELM_ENV, KUBECONFIG: devNull });
}

/** Renders with the cluster's version, API list and objects. It reads from the cluster and writes nothing. */
export async function renderLive(
  sandbox: Sandbox,
  args: (more: string[]) => string[],
  live: LiveOptions,
): Promise<string> {
  const helm = programPath('helm');
  const isHelm3 = (await helmVersion()).startsWith('v3.');
  // No flag sets the revision.
  sandbox.write(FIRST_TEMPLATE, `{{ $_ := set .Release "Revision" ${Math.trunc(live.revision)} }}`);
  const flags = [
    '--dry-run=server',
    ...(isHelm3 ? ['--validate'] : []),
    ...(live.upgrade ? ['--is-upgrade'] : []),
    // Of what goes to standard output, Helm would refuse a kind that is not served yet, and an object that is not its own.
    '--output-dir=rendered',
  ];
  return sandbox.unpacked(async (folder) => {
    if (live.revealsPasswords) await revealPasswordsIn(folder);
    await withApiProxy(live.get, (server) =>
      runProgram(helm, args(flags), { cwd: folder, env: envFor(server, folder) }),
    );
    const output = join(folder, 'rendered');
    const files = kindOfPath(output) ? filesUnder(output, { skip: () => false }) : [];
    // Every file ends in a line break, and one more would become part of a `|+` text.
    return files.map((file) => readFileSync(file, 'utf8')).join('');
  });
}

/** An environment in which Helm knows of this server alone, and of no credential. */
function envFor(server: string, folder: string): NodeJS.ProcessEnv {
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'tideway',
    clusters: [{ name: 'tideway', cluster: { server } }],
    contexts: [{ name: 'tideway', context: { cluster: 'tideway' } }],
  };
  const KUBECONFIG = join(folder, 'kubeconfig');
  writeFileSync(KUBECONFIG, JSON.stringify(kubeconfig), { mode: 0o600 });
  const inherited = Object.keys(process.env).filter((name) => /^(HELM_KUBE|HELM_DRIVER|KUBERNETES_)/.test(name));
  const unset = Object.fromEntries(inherited.map((name) => [name, undefined]));
  return { ...unset, ...HELM_ENV, KUBECONFIG, KUBECACHEDIR: join(folder, 'cache') };
}
