import { holdsCiphertext } from '../../../kube/secrets/sops.ts';
import type { SecretValue } from '../../../kube/secrets/values.ts';
import { chartIn, type ChartRelease } from '../../../model/chart-release.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { CHART_FILE } from '../../files/detect-renderer.ts';
import { LoadMessages, owningFiles, renderFailed, withoutManifests, type Content } from '../../result/result.ts';
import { parseSharedValue } from '../../yaml/documents.ts';
import type { Release, Values } from '../release.ts';
import { invalidOutput, maskedFailure, secretsOfRelease, withoutQuotedValues } from '../render-errors.ts';
import { Sandbox } from '../sandbox.ts';
import { isSyntaxError, withChartDefect } from './chart-defect.ts';
import { copyChart } from './chart-files.ts';
import { chartInputsOf } from './chart-inputs.ts';
import { givenValues } from './given-values.ts';
import { helmVersion } from './helm-version.ts';
import { MissingDependencies } from './missing-dependencies.ts';
import { postRendered } from './post-renderer.ts';
import { renderedManifests } from './rendered-manifests.ts';
import { renderLive, renderOffline } from './run-helm.ts';
import { dropSchemasWithReferences } from './values-schemas.ts';

/** `helm template` prints no notes, so this template renders them. It sorts where they do, so it sees the same values. */
const NOTES = 'templates/NOTES.tideway.yaml';

export function renderChart(release: Release, context: LoadContext): Promise<Content> {
  const sandbox = new Sandbox(context);
  const absent = new MissingDependencies(context);
  const { omissions } = absent;
  const shouldRender = context.options.live?.shouldRender;
  const render = async (): Promise<Content> => {
    const chart = await copyChart(sandbox, 'chart', release.chart, context, absent);
    if (release.defaults !== undefined) sandbox.write('chart/values.yaml', release.defaults);
    const skipSchema = !(await dropSchemasWithReferences(sandbox)) || release.skipSchema;
    const stated = flagsOf({ ...release, skipSchema }, sandbox, context);
    const isForCluster = context.options.live !== undefined;
    const { flags, values } = isForCluster
      ? givenValues(stated, release, sandbox)
      : { flags: stated, values: undefined };
    const notes = release.withNotes || isForCluster ? sandbox.textOf('chart/templates/NOTES.txt') : undefined;
    const encodedNotes = Buffer.from(notes ?? '').toString('base64');
    if (notes) sandbox.write(`chart/${NOTES}`, `notes: {{ tpl (b64dec "${encodedNotes}") . | b64enc | quote }}`);
    const args = (more: readonly string[]): string[] => ['template', ...flags, ...more, '--', release.name, './chart'];
    const recordWith = (rendered?: string): ChartRelease => {
      const chart = chartIn(parseSharedValue(sandbox.textOf(`chart/${CHART_FILE}`)!));
      return { name: release.name, namespace: release.namespace, values, chart, notes: rendered };
    };
    if (shouldRender && !shouldRender(chartInputsOf(release, [await helmVersion(), ...flags], sandbox.contents)))
      return { ...withoutManifests(sandbox.files), releases: [recordWith()] };
    const rendering = release.live ? renderLive(sandbox, args, release.live) : renderOffline(sandbox, args([]));
    const output = await rendering.catch((error) => {
      if (omissions.causes.length > 0 && !isSyntaxError(error)) throw omissions.explain(error);
      const secrets = (): SecretValue[] => secretsOfRelease(release, sandbox, context);
      const redact = (stderr: string): string =>
        withValuesFileNamed(withoutQuotedValues(stderr, release), release, context);
      throw withChartDefect(maskedFailure(error, sandbox.files, secrets, context, redact), sandbox, chart, context);
    });
    const messages = new LoadMessages();
    const texts = absent.withoutMarkers(output.split(/^---\r?\n(?=# Source: )/m));
    const notesDocument = texts.find((text) => text.slice(0, text.indexOf('\n')).endsWith(NOTES));
    const manifests = texts
      .filter((text) => text !== notesDocument)
      .flatMap((text) => renderedManifests(text, { sandbox, chart }, context, messages));
    const [problem] = messages.problems;
    if (problem) {
      const what = `what ${problem.file}:${problem.line} renders`;
      const error = invalidOutput(what, problem, sandbox.files, context);
      error.defect &&= { ...error.defect, withValues: 'failed' };
      throw omissions.explain(error);
    }
    omissions.requireSome(manifests);
    const origin = { file: context.show(sandbox.paths.get(`chart/${CHART_FILE}`)!), line: 1 };
    messages.add(absent.messages);
    messages.add(omissions.content(`The chart ${context.show(release.chart.path)}`, origin).messages);
    const rendered = Buffer.from(/^notes: "(.*)"/m.exec(notesDocument ?? '')?.[1] ?? '', 'base64');
    const final = release.postRenderer ? await postRendered(manifests, release, sandbox, context) : manifests;
    const record = recordWith(rendered.toString().trim() || undefined);
    return { manifests: final, files: sandbox.files, messages, releases: [record] };
  };
  const owning = (): Promise<Content> => owningFiles(() => sandbox.files, render);
  return shouldRender ? owning() : context.once(['helm', release], owning);
}

function flagsOf(release: Release, sandbox: Sandbox, context: LoadContext): string[] {
  const { config, boundary } = context;
  const { kubeVersion = config.helm?.kubeVersion, apiVersions = [], set = [], setString = [], setFile = [] } = release;
  const capabilities = [
    ...(kubeVersion ? [`--kube-version=${kubeVersion}`] : []),
    ...[...(config.helm?.apiVersions ?? []), ...apiVersions].map((version) => `--api-versions=${version}`),
  ];
  const stored = (name: string, values: Values): string => {
    if ('text' in values) sandbox.write(name, values.text);
    // A chart may hash an encrypted value, so its output would not show that it was encrypted.
    else if (holdsCiphertext(sandbox.copy(name, values.path).toString()) && context.options.live)
      throw renderFailed(`${context.show(values.path)} is encrypted with SOPS; decrypt it first`);
    return name;
  };
  for (const values of release.values) if ('path' in values) boundary.checkSettings(values.path, release.chart);
  for (const file of setFile) if ('path' in file) boundary.checkRawFile(file.path, release.chart);
  return [
    `--namespace=${release.namespace}`,
    ...(release.skipCrds ? [] : ['--include-crds']),
    ...(release.skipTests ? ['--skip-tests'] : []),
    ...(release.skipSchema ? ['--skip-schema-validation'] : []),
    ...(release.live ? [] : capabilities),
    ...release.values.map((values, index) => `--values=${stored(`values-${index + 1}.yaml`, values)}`),
    ...set.map((pair) => `--set=${pair}`),
    ...setString.map((pair) => `--set-string=${pair}`),
    ...(release.setJson ?? []).map((pair) => `--set-json=${pair}`),
    ...(release.setLiteral ?? []).map((pair) => `--set-literal=${pair}`),
    // A comma or an equals sign in the key would let it name any file.
    ...setFile.map(
      (entry, index) => `--set-file=${entry.key.replace(/\\*([,=])/g, '\\$1')}=${stored(`file-${index}`, entry)}`,
    ),
  ];
}

/** Helm knows a values file only by the name of its copy. */
function withValuesFileNamed(stderr: string, { values }: Release, context: LoadContext): string {
  return stderr.replace(/(?<=failed to parse )values-(\d+)\.yaml/, (copy, number: string) => {
    const given = values[Number(number) - 1];
    return given && 'path' in given ? context.show(given.path) : copy;
  });
}
