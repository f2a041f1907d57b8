// The node can pull nothing, so images are made here from files of the host.
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Busybox, which sleeps until it is stopped. It is on the node from the start. */
export const BUSYBOX = 'tideway.test/busybox:1';

export const PATH = 'PATH=/usr/local/bin:/bin';

interface Image {
  /** Files and folders of the host, by their paths in the image. */
  files: Record<string, string>;
  /** Adds busybox and its applets in /bin. */
  shell?: boolean;
  /** As in an OCI image: `Entrypoint`, `Cmd`, `User`, `WorkingDir`, `Env`. */
  config?: object;
}

const run = (program: string, ...args: string[]): string => execFileSync(program, args, { encoding: 'utf8' }).trim();

/** A program of the host at a path in the image, with the libraries that it loads. */
export function programFiles(source: string, path = source): Record<string, string> {
  const libraries = spawnSync('ldd', [source], { encoding: 'utf8' }).stdout.match(/\/\S+/g) ?? [];
  return { [path]: source, ...Object.fromEntries(libraries.map((library) => [library, library])) };
}

export function nodeFiles(): Record<string, string> {
  return programFiles(process.execPath, '/usr/local/bin/node');
}

/** Git, with its client for HTTP. */
export function gitFiles(): Record<string, string> {
  const folder = run('git', '--exec-path');
  return {
    ...programFiles(join(folder, 'git'), '/usr/local/bin/git'),
    ...programFiles(join(folder, 'git')),
    ...programFiles(join(folder, 'git-remote-http')),
  };
}

export function loadImage(name: string, { files, shell, config }: Image): void {
  const folder = mkdtempSync(join(tmpdir(), 'tideway-image-'));
  const root = join(folder, 'root');
  try {
    mkdirSync(join(root, 'bin'), { recursive: true });
    chmodSync(root, 0o755);
    for (const [path, source] of Object.entries(files))
      cpSync(source, join(root, path), { recursive: true, dereference: true });
    if (shell) {
      cpSync(run('sh', '-c', 'command -v busybox'), join(root, 'bin/busybox'), { dereference: true });
      for (const applet of run('busybox', '--list').split('\n'))
        if (applet !== 'busybox') symlinkSync('busybox', join(root, 'bin', applet));
    }
    run('tar', '-C', root, '--mode=a+rX', '-cf', join(folder, 'layer.tar'), '.');
    const digest = createHash('sha256')
      .update(readFileSync(join(folder, 'layer.tar')))
      .digest('hex');
    const documents = {
      'config.json': {
        os: 'linux',
        architecture: process.arch === 'x64' ? 'amd64' : process.arch,
        config: { Env: [PATH], ...config },
        rootfs: { type: 'layers', diff_ids: [`sha256:${digest}`] },
      },
      'manifest.json': [{ Config: 'config.json', RepoTags: [name], Layers: ['layer.tar'] }],
    };
    for (const [file, content] of Object.entries(documents)) writeFileSync(join(folder, file), JSON.stringify(content));
    run('tar', '-C', folder, '-cf', join(folder, 'image.tar'), 'layer.tar', ...Object.keys(documents));
    run('ctr', '-n', 'k8s.io', 'images', 'import', join(folder, 'image.tar'));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export function loadBusybox(): void {
  const Cmd = ['sh', '-c', 'trap exit TERM; sleep 86400 & wait'];
  loadImage(BUSYBOX, { files: {}, shell: true, config: { Cmd } });
}
