import { readFileSync } from 'node:fs';
import { dirname, posix } from 'node:path';
import { PROGRAM } from '../cli.ts';
import { findProgram } from '../control-plane/programs.ts';
import { gitFiles, loadImage, nodeFiles, PATH, programFiles } from './images.ts';

export const CONTROLLER_IMAGE = 'tideway.test/controller:1';

/**
 * The last stage of the Dockerfile, read from it, with the host's Node.js and busybox in place of the base image and
 * a fresh bundle in place of the build stage. So it shows that what the Dockerfile copies is enough to run. Of
 * the packages that it installs, the host supplies git and Helm.
 */
export function loadControllerImage(): void {
  const stage = readFileSync('Dockerfile', 'utf8')
    .split(/^FROM .*$/m)
    .at(-1)!;
  const all = (instruction: string) =>
    [...stage.matchAll(new RegExp(`^${instruction} (.*)$`, 'gm'))].map(([, rest]) => rest!);
  const [WorkingDir, User, entrypoint, command] = ['WORKDIR', 'USER', 'ENTRYPOINT', 'CMD'].map((name) => all(name)[0]!);
  const copies = all('COPY').map((line) => {
    const [from, to] = line.replace('--from=build ', '').split(' ') as [string, string];
    const source = posix.relative('/tideway', from);
    const path = posix.join(WorkingDir!, to, to.endsWith('/') ? source : '');
    return source === 'dist' ? [`${path}/tideway.cjs`, `${dirname(PROGRAM)}/bundle.cjs`] : [path, source];
  });
  loadImage(CONTROLLER_IMAGE, {
    files: {
      ...nodeFiles(),
      ...gitFiles(),
      ...programFiles(findProgram('helm'), '/usr/local/bin/helm'),
      ...Object.fromEntries(copies),
    },
    shell: true,
    config: {
      Env: [PATH, ...all('ENV')],
      WorkingDir,
      User,
      Entrypoint: JSON.parse(entrypoint!),
      Cmd: JSON.parse(command!),
    },
  });
}
