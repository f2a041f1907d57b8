import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { listAt, recordAt, textAt, textsAt, toJsonText, valueAt, type Json } from '../../../model/json.ts';
import { nameOf, type Manifest } from '../../../model/object.ts';
import { within } from '../../confine.ts';
import { joinContents, Unread, withoutManifests } from '../../content.ts';
import { kindOfPath } from '../../files.ts';
import { Remarks } from '../../remarks.ts';
import { supply, type RemoteChart } from '../../remote/remote.ts';
import type { Folder } from '../../render/chart-files.ts';
import { assignment, LONGEST_RELEASE_NAME, renderChart, type Release, type Values } from '../../render/helm.ts';
import { editObjects } from '../../render/kustomize.ts';
import type { Site, Source } from '../source.ts';
import { clusterOf, dataOf, folderOf, referredTo } from './references.ts';

export async function readHelmRelease(owner: Manifest, site: Site): Promise<Source> {
  const { reading } = site;
  const spec = valueAt(owner.body, 'spec');
  const { chart, files } = await chartOf(owner, site);
  const target = textAt(spec, 'targetNamespace');
  const namespace = target || owner.namespace || site.namespace;
  const cluster = clusterOf(owner, site);
  const remarks = new Remarks();
  const { values, set } = valuesFrom(owner, site, remarks);
  const release: Release = {
    chart,
    name: shortened(textAt(spec, 'releaseName') || (target ? `${target}-${owner.name}` : owner.name)),
    namespace,
    values: [...files.map((path) => ({ path })), ...values, { text: toJsonText(recordAt(spec, 'values')) }],
    set,
    skipCrds: textAt(spec, 'install', 'crds') === 'Skip' || valueAt(spec, 'install', 'skipCRDs') === true,
    skipTests: valueAt(spec, 'test', 'enable') !== true,
    skipSchema: valueAt(spec, 'install', 'disableSchemaValidation') === true,
    live: cluster === undefined ? reading.options.live : undefined,
  };
  let content = await renderChart(release, reading);
  for (const renderer of listAt(spec, 'postRenderers')) {
    const edits = {
      patches: [...listAt(renderer, 'kustomize', 'patches')],
      images: [...listAt(renderer, 'kustomize', 'images')],
    };
    content = await editObjects(content, { ...chart, path: join(chart.repository, 'post-renderer') }, edits, reading);
  }
  return { ...joinContents([content, withoutManifests([], remarks)]), deployer: 'helm', namespace, cluster };
}

function shortened(name: string): string {
  if (name.length <= LONGEST_RELEASE_NAME) return name;
  return `${name.slice(0, 40)}-${createHash('sha256').update(name).digest('hex').slice(0, 12)}`;
}

async function chartOf(owner: Manifest, site: Site): Promise<{ chart: Folder; files: string[] }> {
  const reference = valueAt(owner.body, 'spec', 'chartRef');
  if (textAt(reference, 'kind') === 'ExternalArtifact')
    return { chart: (await folderOf(reference, '.', owner, site)).folder, files: [] };
  const holder = reference ? referredTo(reference, owner, site) : owner;
  if (!holder) throw absent(reference);
  if (holder.kind === 'OCIRepository') return { chart: await fetched(artifactOf(holder), site), files: [] };

  const spec = holder === owner ? valueAt(owner.body, 'spec', 'chart', 'spec') : valueAt(holder.body, 'spec');
  const [name, source] = [textAt(spec, 'chart'), valueAt(spec, 'sourceRef')];
  if (name === undefined) throw new Unread('source-missing', 'it names no chart; give it spec.chart or spec.chartRef');
  let chart: Folder;
  if (textAt(source, 'kind') === 'HelmRepository') {
    const repository = referredTo(source, holder, site);
    if (!repository && !site.reading.config.charts?.some((entry) => entry.name === name)) throw absent(source);
    const [url, version] = [textAt(repository?.body, 'spec', 'url') ?? '', textAt(spec, 'version') ?? ''];
    chart = await fetched({ kind: 'chart', url, name, version, plainHttp: isInsecure(repository) }, site);
  } else {
    chart = (await folderOf(source, name, holder, site)).folder;
  }
  const files = textsAt(spec, 'valuesFiles').map((file) => within(chart.repository, file));
  return {
    chart,
    files: files.filter((file) => valueAt(spec, 'ignoreMissingValuesFiles') !== true || kindOfPath(file)),
  };
}

function artifactOf(repository: Manifest): RemoteChart {
  const url = (textAt(repository.body, 'spec', 'url') ?? '').replace(/\/+$/, '');
  const version = ['semver', 'tag'].map((key) => textAt(repository.body, 'spec', 'ref', key)).find(Boolean) ?? '';
  const cut = url.lastIndexOf('/');
  return {
    kind: 'chart',
    url: url.slice(0, cut),
    name: url.slice(cut + 1),
    version: version === 'latest' ? '' : version,
    plainHttp: isInsecure(repository),
  };
}

function isInsecure(repository: Manifest | undefined): boolean {
  return valueAt(repository?.body, 'spec', 'insecure') === true;
}

async function fetched(remote: RemoteChart, { reading }: Site): Promise<Folder> {
  const path = await supply(remote, reading);
  return { path, repository: path };
}

function absent(reference: Json | undefined): Unread {
  const name = `${textAt(reference, 'kind')} ${textAt(reference, 'name')}`;
  return new Unread(
    'not-fetched',
    `${name} is not in the input; add it, or give the chart's folder under \`charts\` in tideway.yaml`,
  );
}

/** An entry with a `targetPath` wins over the inline values, and the others lose to them. */
function valuesFrom(owner: Manifest, site: Site, remarks: Remarks): { values: Values[]; set: string[] } {
  const [values, set] = [[] as Values[], [] as string[]];
  for (const reference of listAt(owner.body, 'spec', 'valuesFrom')) {
    const text = textAt(dataOf(reference, owner, site), textAt(reference, 'valuesKey') ?? 'values.yaml');
    const path = textAt(reference, 'targetPath');
    if (text !== undefined && path) set.push(assignment(path, text));
    else if (text !== undefined) values.push({ text });
    else if (valueAt(reference, 'optional') !== true) {
      const holder = `${textAt(reference, 'kind')} ${textAt(reference, 'name')}`;
      const message = `${holder} is encrypted or not in the input, so ${nameOf(owner)} was rendered without its values.`;
      remarks.assumed.push({ code: 'unknown-values', message, origin: owner.origin });
    }
  }
  return { values, set };
}
