import { relative, sep } from 'node:path';
import picomatch from 'picomatch';
import { textAt, valueAt, type Json } from '../../model/json.ts';
import { joinContents, type Content } from '../content.ts';
import { filesUnder, kindOfPath, MANIFEST_FILE } from '../files.ts';
import type { Reading } from '../reading.ts';
import { Remarks } from '../remarks.ts';

/** A plain folder, under the `directory` options of an Argo CD source. */
export function readFolder(folder: string, directory: Json | undefined, reading: Reading): Content {
  if (kindOfPath(folder) === 'file') return reading.found(folder);
  const remarks = new Remarks();
  const [include, exclude] = [textAt(directory, 'include'), textAt(directory, 'exclude')];
  const files = filesUnder(folder, remarks, () => valueAt(directory, 'recurse') === true).filter((file) => {
    const name = relative(folder, file).split(sep).join('/');
    const matches = (glob: string): boolean => picomatch.isMatch(name, glob, { bash: true, dot: true });
    return (
      MANIFEST_FILE.test(name) &&
      !reading.isConfig(file) &&
      (!include || matches(include)) &&
      !(exclude && matches(exclude))
    );
  });
  return joinContents([{ manifests: [], files: [], remarks }, ...files.map((file) => reading.found(file))]);
}
