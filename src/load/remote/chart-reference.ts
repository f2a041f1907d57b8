import { fromJsonText, listAt, textAt } from '../../model/json.ts';
import type { LoadOptions } from '../config/load-options.ts';
import { programPath, runProgram } from '../programs/run-program.ts';
import { sourceMissing } from '../result/errors.ts';
import type { RemoteChart } from './remote.ts';

/** A chart as `helm install` names it: `oci://…/NAME[:VERSION]`, NAME with a repository's URL, or `REPOSITORY/NAME`. */
export async function chartNamed(given: string, { repo, version = '' }: LoadOptions): Promise<RemoteChart> {
  const cut = given.lastIndexOf('/');
  const [prefix, [name = '', tag]] = [given.slice(0, Math.max(cut, 0)), given.slice(cut + 1).split(':')];
  if (given.includes('@')) throw sourceMissing('name the chart by its version, and not by a digest');
  if (given.startsWith('oci://')) return { kind: 'chart', url: prefix, name, version: tag ?? version };
  if (repo !== undefined) return { kind: 'chart', url: repo, name: given, version };
  const listed = await runProgram(programPath('helm'), ['repo', 'list', '--output=json']).then(String, () => '[]');
  const url = textAt(
    listAt(fromJsonText(listed || '[]')).find((entry) => textAt(entry, 'name') === prefix),
    'url',
  );
  if (!url) throw sourceMissing('it is neither a folder nor a chart of a repository that `helm repo list` shows');
  return { kind: 'chart', url, name, version };
}
