import { join } from 'node:path';
import { recordAt, textAt, textsAt, toJsonText, valueAt, type Json } from '../../../model/json.ts';
import type { Capabilities } from '../../config/load-options.ts';
import type { LoadContext } from '../../context/load-context.ts';
import type { Folder } from '../../files/confine.ts';
import { kindOfPath } from '../../files/files.ts';
import type { Content } from '../../result/content.ts';
import { owningFiles } from '../../result/errors.ts';
import { renderChart } from '../helm/render-chart.ts';

/** An entry of a kustomization's `helmCharts`. Kustomize itself would download the chart into the user's tree. */
export async function inflateChart(
  entry: Json,
  globals: Json | undefined,
  folder: Folder,
  context: LoadContext,
  { kubeVersion, apiVersions }: Partial<Capabilities>,
): Promise<Content> {
  const text = (key: string): string => textAt(entry, key) ?? '';
  const local = (...steps: string[]): string => context.boundary.confined(folder, join(folder.path, ...steps));
  const [name, version, url] = [text('name'), text('version'), text('repo')];
  const files = (names: readonly string[]): { path: string }[] =>
    names.filter(Boolean).map((file) => ({ path: local(file) }));
  const [main, additional] = [files([text('valuesFile')]), files(textsAt(entry, 'additionalValuesFiles'))];
  const inline = { text: toJsonText(recordAt(entry, 'valuesInline')) };
  const layers = { merge: [inline, ...main], replace: [inline] }[text('valuesMerge')] ?? [...main, inline];

  const home = textAt(globals, 'chartHome') ?? 'charts';
  const vendored = [local(home, `${name}-${version}`, name), local(home, name)].find((path) => kindOfPath(path));
  const claimed = (): string[] => [...main, ...additional].map(({ path }) => path);
  const path =
    vendored ??
    (url
      ? await owningFiles(claimed, () => context.localPathOf({ kind: 'chart', url, name, version }))
      : local(home, name));
  return renderChart(
    {
      chart: { path, repository: vendored || !url ? folder.repository : path },
      name: text('releaseName') || 'release-name',
      namespace: text('namespace') || 'default',
      values: [...layers, ...additional],
      skipCrds: valueAt(entry, 'includeCRDs') !== true,
      kubeVersion: kubeVersion || text('kubeVersion') || undefined,
      apiVersions: apiVersions?.length ? apiVersions : textsAt(entry, 'apiVersions'),
    },
    context,
  );
}
