import { readFileSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { holdsCiphertext } from '../../../kube/secrets/sops.ts';
import type { SecretValue } from '../../../kube/secrets/values.ts';
import { chartIn, type ChartRelease } from '../../../model/chart-release.ts';
import { isRecord, type Path } from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';
import type { LiveOptions } from '../../config/load-options.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { CHART_FILE } from '../../files/detect-renderer.ts';
import { filesUnder, kindOfPath } from '../../files/files.ts';
import { programPath, runProgram } from '../../programs/run-program.ts';
import { LoadMessages, owningFiles, renderFailed, withoutManifests, type Content } from '../../result/result.ts';
import { parseSharedDocuments, parseSharedValue } from '../../yaml/documents.ts';
import { manifestsIn } from '../../yaml/manifests.ts';
import type { Release, Values } from '../release.ts';
import { invalidOutput, maskedFailure, secretsOfRelease, withoutQuotedValues } from '../render-errors.ts';
import { Sandbox } from '../sandbox.ts';
import { withApiProxy } from './api-proxy.ts';
import { isSyntaxError, withChartDefect } from './chart-defect.ts';
import { copyChart, templateIn } from './chart-files.ts';
import { chartInputsOf } from './chart-inputs.ts';
import { givenValues } from './given-values.ts';
import { helmVersion } from './helm-version.ts';
import { MissingDependencies } from './missing-dependencies.ts';
import { revealPasswordsIn } from './password-probe.ts';
import { postRendered } from './post-renderer.ts';
import { templateLines } from './template-lines.ts';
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
    const rendering = release.live
      ? renderLive(sandbox, args, release.live)
      : sandbox.render(programPath('helm'), args([]), { ...HELM_ENV, KUBECONFIG: devNull });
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
      .flatMap((text) => {
        const source = /^# Source: (.+)/.exec(text)?.[1] ?? '';
        const name = templateIn(sandbox, chart, source);
        const file = context.show(sandbox.paths.get(name)!);
        return text
          .split(/^(?=---(?:\s|$))/m)
          .flatMap((part) =>
            manifestsWithOrigins(
              part,
              { source, file, text: sandbox.textOf(name)! },
              messages,
              context.options.lenient,
            ),
          );
      });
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

function manifestsWithOrigins(
  rendered: string,
  template: { source: string; file: string; text: string },
  messages: LoadMessages,
  lenient?: boolean,
): Manifest[] {
  const { file } = template;
  let lines: ((line: number) => number) | undefined;
  const inTemplate = (line: number): number => (lines ??= templateLines(rendered, template.text))(line);
  const own = new LoadMessages();
  const manifests = parseSharedDocuments(rendered, file, own, lenient).flatMap((document) => {
    const isEmpty = isRecord(document.value) && Object.keys(document.value).length === 0;
    return isEmpty ? [] : manifestsIn(document, own);
  });
  for (const problem of own.problems) messages.problems.push({ ...problem, line: inTemplate(problem.line ?? 1) });
  for (const list of ['assumed', 'warnings'] as const) {
    for (const note of own[list])
      messages[list].push({ ...note, origin: { file, line: inTemplate(note.origin?.line ?? 1) } });
  }
  return manifests.map((manifest) => ({
    ...manifest,
    template: template.source,
    origin: {
      file,
      // The line is computed on demand, since few objects are ever reported.
      get line(): number {
        return inTemplate(manifest.origin.line);
      },
    },
    lineOf: (path: Path) => inTemplate(manifest.lineOf!(path)),
  }));
}

const HELM_ENV = { HELM_NO_PLUGINS: '1', HELM_DEBUG: 'false' };

/** Helm renders the deepest template first, and all templates share one `.Release`. */
const FIRST_TEMPLATE = `chart/templates/${'0/'.repeat(40)}revision.yaml`;

/** Renders with the cluster's version, API list and objects. It reads from the cluster and writes nothing. */
async function renderLive(sandbox: Sandbox, args: (more: string[]) => string[], live: LiveOptions): Promise<string> {
  const helm = programPath('helm');
  const isHelm3 = (await helmVersion()).startsWith('v3.');
  // No flag sets the revision.
  sandbox.write(FIRST_TEMPLATE, `{{ $_ := set .Release "Revision" ${Math.trunc(live.revision)} }}`);
  const flags = [
    '--dry-run=server',
    ...(isHelm3 ? ['--validate'] : []),
    ...(live.upgrade ? ['--is-upgrade'] : []),
    // Of what goes to standard output, Helm would refuse a kind that is not served yet, and an object that is not its own.
    '--output-dir=rendered',
  ];
  return sandbox.unpacked(async (folder) => {
    if (live.revealsPasswords) await revealPasswordsIn(folder);
    await withApiProxy(live.get, (server) =>
      runProgram(helm, args(flags), { cwd: folder, env: envFor(server, folder) }),
    );
    const output = join(folder, 'rendered');
    const files = kindOfPath(output) ? filesUnder(output, { skip: () => false }) : [];
    // Every file ends in a line break, and one more would become part of a `|+` text.
    return files.map((file) => readFileSync(file, 'utf8')).join('');
  });
}

/** An environment in which Helm knows of this server alone, and of no credential. */
function envFor(server: string, folder: string): NodeJS.ProcessEnv {
  const kubeconfig = {
    ...{ apiVersion: 'v1', kind: 'Config', 'current-context': 'tideway' },
    clusters: [{ name: 'tideway', cluster: { server } }],
    contexts: [{ name: 'tideway', context: { cluster: 'tideway' } }],
  };
  const KUBECONFIG = join(folder, 'kubeconfig');
  writeFileSync(KUBECONFIG, JSON.stringify(kubeconfig), { mode: 0o600 });
  const inherited = Object.keys(process.env).filter((name) => /^(HELM_KUBE|HELM_DRIVER|KUBERNETES_)/.test(name));
  const unset = Object.fromEntries(inherited.map((name) => [name, undefined]));
  return { ...unset, ...HELM_ENV, KUBECONFIG, KUBECACHEDIR: join(folder, 'cache') };
}
