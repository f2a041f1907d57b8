import { dirname } from 'node:path';
import { toYamlText } from '../../../model/json.ts';
import type { Origin } from '../../../model/object.ts';
import type { Release, Values } from '../../render/release.ts';
import { invalid, unsupported } from './fault.ts';
import { AT } from './parse-state.ts';
import type { DeclaredRelease } from './release-owners.ts';
import { releaseDataOf } from './resolve-release.ts';
import type { Assignment, ValuesEntry } from './schema.ts';
import { labelsOf } from './selectors.ts';

/** What helmfile would have vals look up in a secret store. */
const SECRET_REFERENCE = /\b(?:secret)?ref\+([a-z][a-z0-9]*):\/\//;

type ReleaseValues = Pick<Release, 'values' | 'set' | 'setString' | 'setFile'>;

/** Returns the values as helmfile would hand them to Helm, and a message if some are references to a secret store. */
export async function valuesOf({
  release,
  state,
  files,
}: DeclaredRelease): Promise<ReleaseValues & { reference?: ReturnType<typeof unsupported> }> {
  const [folder, at] = [dirname(state.path), release[AT]];
  const handler = release.missingFileHandler ?? state.fields.missingFileHandler;
  const data = releaseDataOf({ ...release, labels: labelsOf(release) }, state);
  let reference: ReturnType<typeof unsupported> | undefined;
  const checked = (text: string, origin: () => Origin): string => {
    const store = SECRET_REFERENCE.exec(text.replace(/^\s*#.*/gm, ''))?.[1];
    if (store)
      reference ??= unsupported(origin(), `its values hold a ref+${store} reference, which Tideway does not look up`);
    return text;
  };
  const read = async (entry: ValuesEntry, index: number): Promise<Values[]> => {
    if (typeof entry !== 'string') return [{ text: checked(toYamlText(entry), () => at('values', index)) }];
    const origin = at('values', index);
    const [path, other] = files.find(folder, (release.valuesPathPrefix ?? '') + entry, origin, handler);
    if (other) throw invalid(origin, `${entry} matches several files, and helmfile takes one for each entry of values`);
    if (!path) return [];
    const written = files.read(path);
    const { text } = path.endsWith('.gotmpl') ? await files.render(written, dirname(path), data) : written;
    checked(text, () => origin);
    return [path.endsWith('.gotmpl') ? { text } : { path }];
  };
  const pairs = (key: 'set' | 'setString'): string[] =>
    (release[key] ?? []).flatMap(pairOf).map((pair) => checked(pair, () => at(key)));
  const setFile = (release.set ?? []).flatMap(({ name, value, file }) =>
    !value && file ? { key: name, path: files.find(folder, file, at('set'))[0]! } : [],
  );
  const values = (await Promise.all((release.values ?? []).map(read))).flat();
  return { values, set: pairs('set'), setString: pairs('setString'), setFile, reference };
}

/** helmfile passes over an entry whose value is empty. */
function pairOf({ name, value, file, values = [] }: Assignment): string[] {
  const escaped = (text: string): string => text.replace(/[{},]/g, '\\$&');
  if (value) return [`${escaped(name)}=${escaped(value)}`];
  return !file && values.length > 0 ? [`${escaped(name)}={${values.map(escaped).join(',')}}`] : [];
}
