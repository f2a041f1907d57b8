import { spawnSync } from 'node:child_process';
import { accessSync, constants, existsSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';

type Program =
  | 'etcd'
  | 'kube-apiserver'
  | 'kube-controller-manager'
  | 'kube-scheduler'
  | 'kubelet'
  | 'kubectl'
  | 'helm'
  | 'helmfile';

const PACKAGES = ['kubernetes-server=1.34', 'kubernetes-client=1.34', 'etcd', 'kubernetes-helm=4', 'helmfile=1'];
// Relative to the working folder, which is the repository's root, so that this file also works when bundled.
const PREFIX = resolve('.tools', 'kubernetes');

/** The path of a program: from KUBEBUILDER_ASSETS, .tools/ or PATH, or else installed from conda-forge into .tools/. */
export function findProgram(name: Program): string {
  const folders = [process.env.KUBEBUILDER_ASSETS, join(PREFIX, 'bin'), ...pathFolders()];
  const found = lookIn(folders, name);
  if (found) return found;
  const failure = installFromCondaForge(PREFIX, PACKAGES);
  const installed = lookIn(folders, name);
  if (installed) return installed;
  throw new Error(
    `${name} was not found, and ${failure ?? 'conda-forge did not supply it'}. The live tests need etcd, ` +
      'kube-apiserver, kube-controller-manager, kubectl (Kubernetes 1.34), helm 4 and helmfile 1. Put them on PATH or in the ' +
      'folder named by KUBEBUILDER_ASSETS, or install micromamba and they will be fetched from conda-forge.',
  );
}

/** For the product under test, and the commands of the docs, which call these by name. */
export function putClientsOnPath(): void {
  // If it has to be installed, the clients come with it, in matching versions.
  findProgram('kube-apiserver');
  const clients = ['helm', 'kubectl', 'helmfile'] as const;
  process.env.PATH = [...clients.map((name) => dirname(findProgram(name))), ...pathFolders()].join(delimiter);
}

/** Returns what went wrong, if anything did. */
export function installFromCondaForge(prefix: string, packages: string[]): string | undefined {
  const installer = ['micromamba', 'mamba', 'conda'].map((name) => lookIn(pathFolders(), name)).find(Boolean);
  if (!installer) return 'neither micromamba, mamba nor conda is there to install it';
  console.error(`Installing ${packages.join(', ')} from conda-forge into ${prefix}`);
  const verb = existsSync(join(prefix, 'conda-meta')) ? 'install' : 'create';
  const flags = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  const { status } = spawnSync(installer, [verb, ...flags, ...packages], { stdio: ['ignore', 2, 2] });
  return status === 0 ? undefined : `${installer} failed to install it`;
}

function pathFolders(): string[] {
  return (process.env.PATH ?? '').split(delimiter);
}

function lookIn(folders: (string | undefined)[], name: string): string | undefined {
  return folders.flatMap((folder) => (folder ? [resolve(folder, name)] : [])).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
