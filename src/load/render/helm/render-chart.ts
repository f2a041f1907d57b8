import { devNull } from 'node:os';
import { holdsCiphertext } from '../../../kube/secrets/sops.ts';
import { isRecord, type Path } from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { programPath } from '../../programs/run-program.ts';
import type { Content } from '../../result/content.ts';
import { owningFiles, renderFailed } from '../../result/errors.ts';
import { LoadMessages } from '../../result/messages.ts';
import { parseDocuments } from '../../yaml/documents.ts';
import { manifestsIn } from '../../yaml/manifests.ts';
import { invalidOutput, maskedFailure, type RendererInput } from '../render-errors.ts';
import { Sandbox } from '../sandbox.ts';
import { copyChart, templateIn } from './chart-files.ts';
import type { Release, Values } from './release.ts';
import { HELM_ENV, renderLive } from './render-live.ts';
import { secretsOfRelease, withoutQuotedValues } from './secret-values.ts';
import { templateLines } from './template-lines.ts';
import { dropSchemasWithReferences } from './values-schema.ts';

/** `helm template` prints no notes, so this template renders them. It sorts where they do, so it sees the same values. */
const NOTES = 'templates/NOTES.tideway.yaml';

export function renderChart(release: Release, context: LoadContext): Promise<Content> {
  const sandbox = new Sandbox(context);
  const render = async (): Promise<Content> => {
    const chart = await copyChart(sandbox, 'chart', release.chart, context);
    if (release.defaults !== undefined) sandbox.write('chart/values.yaml', release.defaults);
    const skipSchema = !(await dropSchemasWithReferences(sandbox)) || release.skipSchema;
    const flags = flagsOf({ ...release, skipSchema }, sandbox, context);
    const notes = release.withNotes ? sandbox.textOf('chart/templates/NOTES.txt') : undefined;
    if (notes)
      sandbox.write(
        `chart/${NOTES}`,
        `notes: {{ tpl (b64dec "${Buffer.from(notes).toString('base64')}") . | b64enc | quote }}`,
      );
    const args = (more: readonly string[]): string[] => ['template', ...flags, ...more, '--', release.name, './chart'];
    const rendering = release.live
      ? renderLive(sandbox, args, release.live)
      : sandbox.render(programPath('helm'), args([]), { ...HELM_ENV, KUBECONFIG: devNull });
    const input: RendererInput = {
      files: sandbox.files,
      secrets: () => secretsOfRelease(release, sandbox, context),
      redact: (stderr) => withoutQuotedValues(stderr, release),
    };
    const output = await rendering.catch((error) => {
      throw maskedFailure(error, input, context);
    });
    const messages = new LoadMessages();
    const texts = output.split(/^---\r?\n(?=# Source: )/m);
    const notesDocument = texts.find((text) => text.slice(0, text.indexOf('\n')).endsWith(NOTES));
    const manifests = texts
      .filter((text) => text !== notesDocument)
      .flatMap((text) => {
        const source = /^# Source: (.+)/.exec(text)?.[1] ?? '';
        const name = templateIn(sandbox, chart, source);
        const file = context.show(sandbox.pathOf(name)!);
        return text
          .split(/^(?=---(?:\s|$))/m)
          .flatMap((part) => manifestsWithOrigins(part, { source, file, text: sandbox.textOf(name)! }, messages));
      });
    const [problem] = messages.problems;
    if (problem) throw invalidOutput(`what ${problem.file}:${problem.line} renders`, problem, sandbox.files, context);
    const renderedNotes = Buffer.from(/^notes: "(.*)"/m.exec(notesDocument ?? '')?.[1] ?? '', 'base64')
      .toString()
      .trim();
    return { manifests, files: sandbox.files, messages, notes: renderedNotes || undefined };
  };
  return context.once(['helm', release], () => owningFiles(() => sandbox.files, render));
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
  for (const { path } of setFile) boundary.checkRawFile(path, release.chart);
  return [
    `--namespace=${release.namespace}`,
    ...(release.skipCrds ? [] : ['--include-crds']),
    ...(release.skipTests ? ['--skip-tests'] : []),
    ...(release.skipSchema ? ['--skip-schema-validation'] : []),
    ...(release.live ? [] : capabilities),
    ...release.values.map((values, index) => `--values=${stored(`values-${index + 1}.yaml`, values)}`),
    ...set.map((pair) => `--set=${pair}`),
    ...setString.map((pair) => `--set-string=${pair}`),
    // A comma or an equals sign in the key would let it name any file.
    ...setFile.map(
      (entry, index) => `--set-file=${entry.key.replace(/\\*([,=])/g, '\\$1')}=${stored(`file-${index}`, entry)}`,
    ),
  ];
}

function manifestsWithOrigins(
  rendered: string,
  template: { source: string; file: string; text: string },
  messages: LoadMessages,
): Manifest[] {
  const { file } = template;
  let lines: ((line: number) => number) | undefined;
  const inTemplate = (line: number): number => (lines ??= templateLines(rendered, template.text))(line);
  const own = new LoadMessages();
  const manifests = parseDocuments(rendered, file, own).flatMap((document) => {
    const isEmpty = isRecord(document.value) && Object.keys(document.value).length === 0;
    return isEmpty ? [] : manifestsIn(document, own);
  });
  for (const problem of own.problems) messages.problems.push({ ...problem, line: inTemplate(problem.line ?? 1) });
  for (const note of own.assumed)
    messages.assumed.push({ ...note, origin: { file, line: inTemplate(note.origin?.line ?? 1) } });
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
