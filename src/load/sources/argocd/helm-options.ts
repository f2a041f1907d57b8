import { dirname, join } from 'node:path';
import { isRecord, listAt, textAt, textsAt, toJsonText, valueAt, type Json } from '../../../model/json.ts';
import { joinConfined, type Folder } from '../../files/confine.ts';
import { filesUnder, kindOfPath, relativePath } from '../../files/files.ts';
import { matchesPath } from '../../files/globs.ts';
import { assignment, releaseNameFrom, type Release } from '../../render/helm/release.ts';
import { sourceMissing, UnreadSource } from '../../result/errors.ts';
import { capabilitiesOf } from '../capabilities.ts';
import { locate } from '../locate-repository.ts';
import { expanderOf, type AppSource } from './application-source.ts';

const GLOB = /[*?[]/;

export async function appReleaseOf(part: AppSource, chart: Folder): Promise<Release> {
  const { application, source } = part;
  const helm = valueAt(source, 'helm');
  const expand = expanderOf(part);
  const object = valueAt(helm, 'valuesObject');
  const inline = isRecord(object) ? toJsonText(object) : textAt(helm, 'values');
  const parameters = (asText: boolean): string[] =>
    listAt(helm, 'parameters')
      .filter((parameter) => (valueAt(parameter, 'forceString') === true) === asText)
      .map((parameter) => assignment(textAt(parameter, 'name') ?? '', expand(written(valueAt(parameter, 'value')))));
  const setFile = listAt(helm, 'fileParameters').map(async (parameter) => ({
    key: textAt(parameter, 'name') ?? '',
    path: (await filesNamed(textAt(parameter, 'path') ?? '', part, chart))[0] ?? chart.path,
  }));
  const [files, named] = await Promise.all([valueFilesOf(part, chart), Promise.all(setFile)]);
  return {
    chart,
    name: textAt(helm, 'releaseName') || releaseNameFrom(application.name),
    namespace: textAt(helm, 'namespace') || textAt(application.body, 'spec', 'destination', 'namespace') || 'default',
    values: [...files.map((path) => ({ path })), ...(inline ? [{ text: inline }] : [])],
    set: parameters(false),
    setString: parameters(true),
    setFile: named,
    skipCrds: valueAt(helm, 'skipCrds') === true,
    skipTests: valueAt(helm, 'skipTests') === true,
    skipSchema: valueAt(helm, 'skipSchemaValidation') === true,
    ...(await capabilitiesOf(part.cluster, part.parent.context, helm)),
  };
}

function written(value: Json | undefined): string {
  return typeof value === 'string' ? value : value === undefined || value === null ? '' : toJsonText(value);
}

/** Resolves `valueFiles`. Without a chart, it returns only the files in other sources. */
export async function valueFilesOf(part: AppSource, chart: Folder | undefined): Promise<string[]> {
  const helm = valueAt(part.source, 'helm');
  const named = await Promise.all(textsAt(helm, 'valueFiles').map((name) => filesNamed(name, part, chart)));
  return named.flat().filter((path) => valueAt(helm, 'ignoreMissingValueFiles') !== true || kindOfPath(path));
}

async function filesNamed(name: string, part: AppSource, chart: Folder | undefined): Promise<string[]> {
  const { application, sources, parent } = part;
  const expand = expanderOf(part);
  const [, ref, rest = ''] = /^\$([\w-]+)\/(.*)$/s.exec(name) ?? [];
  const other = ref && sources.find((candidate) => candidate.ref === ref);
  if (other) {
    const path = expand(rest);
    const address = {
      url: textAt(other, 'repoURL') ?? '',
      revision: written(other.targetRevision),
      path: path.split('/')[0]!.replace(/.*[*?[].*/, ''),
    };
    return matching((await locate(address, application, parent)).path, path);
  }
  if (ref && !ref.startsWith('ARGOCD_')) throw sourceMissing(`no source has \`ref: ${ref}\``);
  if (/^https?:\/\//.test(name)) return [await parent.context.localPathOf({ kind: 'file', url: name })];
  if (/^[\w+-]+:\/\//.test(name)) {
    throw new UnreadSource(
      'unknown-plugin',
      `a values file needs the Helm plugin for ${name.split(':')[0]}, which Tideway does not run; name a plain file`,
    );
  }
  const path = expand(name);
  return chart
    ? matching(chart.repository, path.startsWith('/') ? path : join(relativePath(chart.repository, chart.path), path))
    : [];
}

function matching(repository: string, pattern: string): string[] {
  const path = joinConfined(repository, pattern);
  if (!GLOB.test(pattern) || kindOfPath(path)) return [path];
  const start = joinConfined(repository, dirname(`${pattern.slice(0, pattern.search(GLOB))}x`));
  const names = filesUnder(start).map((file) => relativePath(repository, file));
  const found = names.filter((file) => matchesPath(pattern, file)).map((file) => joinConfined(repository, file));
  return found.length > 0 ? found : [path];
}
