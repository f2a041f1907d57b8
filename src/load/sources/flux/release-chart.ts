import semver from 'semver';
import { textAt, textsAt, valueAt, type Json } from '../../../model/json.ts';
import { nameOf, type Manifest } from '../../../model/object.ts';
import { joinConfined, type Folder } from '../../files/confine.ts';
import { kindOfPath, relativePath } from '../../files/files.ts';
import { mappedFolder, type RemoteChart } from '../../remote/remote.ts';
import { UnreadSource } from '../../result/errors.ts';
import { refuseSuspended } from '../deploy-guards.ts';
import { filesAt } from '../read-folder.ts';
import type { ParentStack } from '../source.ts';
import { describeReference, folderOf, referredTo, refuseIgnored } from './source-ref.ts';

/** The files of a chart whose absence changes what it renders. */
const RENDERED_FILE = /(^|\/)((templates|crds)\/.*\.(ya?ml|json|tpl)|(Chart|values)\.yaml)$/;

export async function releaseChartOf(
  owner: Manifest,
  parent: ParentStack,
): Promise<{ chart: Folder; files: string[] }> {
  const reference = valueAt(owner.body, 'spec', 'chartRef');
  if (textAt(reference, 'kind') === 'ExternalArtifact')
    return { chart: await chartAt(reference, '.', owner, parent), files: [] };
  const holder = reference ? referredTo(reference, owner, parent) : owner;
  if (!holder) throw absent(reference);
  if (holder !== owner && parent.context.options.live) refuseSuspended(holder, `its ${nameOf(holder)}`);
  if (holder.kind === 'OCIRepository') {
    return { chart: await fetched(artifactOf(holder), valueAt(holder.body, 'spec'), parent), files: [] };
  }

  const spec = holder === owner ? valueAt(owner.body, 'spec', 'chart', 'spec') : valueAt(holder.body, 'spec');
  const [name, source] = [textAt(spec, 'chart'), valueAt(spec, 'sourceRef')];
  if (name === undefined)
    throw new UnreadSource('source-missing', 'it names no chart; give it spec.chart or spec.chartRef');
  let chart: Folder;
  if (textAt(source, 'kind') === 'HelmRepository') {
    const repository = referredTo(source, holder, parent);
    if (!repository && !parent.context.config.charts?.some((entry) => entry.name === name)) throw absent(source);
    const [url, version] = [textAt(repository?.body, 'spec', 'url') ?? '', textAt(spec, 'version') ?? ''];
    chart = await fetched({ kind: 'chart', url, name, version, plainHttp: isInsecure(repository) }, spec, parent);
  } else {
    chart = await chartAt(source, name, holder, parent);
  }
  const names = [textAt(spec, 'valuesFile') ?? '', ...textsAt(spec, 'valuesFiles')].filter(Boolean);
  const files = names.map((file) => joinConfined(chart.repository, file));
  return {
    chart,
    files: files.filter((file) => valueAt(spec, 'ignoreMissingValuesFiles') !== true || kindOfPath(file)),
  };
}

async function chartAt(
  reference: Json | undefined,
  path: string,
  from: Manifest,
  parent: ParentStack,
): Promise<Folder> {
  const source = await folderOf(reference, path, from, parent);
  const { folder } = source;
  const files = parent.context.options.live ? filesAt(folder.path) : [];
  refuseIgnored(
    files.filter((file) => RENDERED_FILE.test(relativePath(folder.path, file))),
    source,
    parent.context,
  );
  return folder;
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
    digest: textAt(repository.body, 'spec', 'ref', 'digest') || undefined,
    plainHttp: isInsecure(repository),
  };
}

function isInsecure(repository: Manifest | undefined): boolean {
  return valueAt(repository?.body, 'spec', 'insecure') === true;
}

/** `spec` is that of the OCIRepository or the HelmChart that asks for the chart. */
async function fetched(remote: RemoteChart, spec: Json | undefined, { context }: ParentStack): Promise<Folder> {
  const cause = context.options.live && !mappedFolder(remote, context.config) && whyHelmPullDiffers(remote, spec);
  if (cause) {
    const remedy = "give the chart's folder under `charts` in tideway.yaml";
    throw new UnreadSource('unsupported-source', `the source of its chart ${cause}; ${remedy}`);
  }
  return context.chartFolderOf(remote);
}

/** Why `helm pull` may give a chart that Flux would not use. */
function whyHelmPullDiffers({ digest, version }: RemoteChart, spec: Json | undefined): string | undefined {
  if (valueAt(spec, 'verify')) return 'asks for a signature that Tideway does not check';
  if (digest || valueAt(spec, 'chart')) return undefined;
  if (textAt(spec, 'ref', 'semver'))
    return textAt(spec, 'ref', 'semverFilter') && 'has a semverFilter, which Helm lacks';
  return semver.valid(version)
    ? undefined
    : `has the tag ${version || 'latest'}, and Helm pulls only versions and digests`;
}

function absent(reference: Json | undefined): UnreadSource {
  const name = describeReference(reference);
  return new UnreadSource(
    'not-fetched',
    `${name} is not in the input; add it, or give the chart's folder under \`charts\` in tideway.yaml`,
  );
}
