import { devNull } from 'node:os';
import { isRecord, type Path } from '../../model/json.ts';
import type { Manifest } from '../../model/object.ts';
import { Broken, claiming, type Content } from '../content.ts';
import { parseDocuments } from '../documents.ts';
import { manifestsIn } from '../manifests.ts';
import { programPath } from '../programs.ts';
import type { Reading } from '../reading.ts';
import { Remarks } from '../remarks.ts';
import { Bundle } from './bundle.ts';
import { bundleChart, templateIn, type Folder } from './chart-files.ts';
import { templateLines } from './template-lines.ts';

export const LONGEST_RELEASE_NAME = 53;

export type Values = { readonly path: string } | { readonly text: string };

export interface Release {
  readonly chart: Folder;
  readonly name: string;
  readonly namespace: string;
  /** Later ones win. */
  readonly values: readonly Values[];
  /** Each is `key=value`, in Helm's own syntax. */
  readonly set?: readonly string[];
  readonly setString?: readonly string[];
  readonly setFile?: readonly { readonly key: string; readonly path: string }[];
  readonly skipCrds?: boolean;
  readonly skipSchema?: boolean;
  readonly kubeVersion?: string;
  readonly apiVersions?: readonly string[];
}

export function runHelmTemplate(bundle: Bundle, flags: readonly string[], name: string): Promise<string> {
  // No cluster is asked, and no plugin is loaded.
  return bundle.render(programPath('helm'), ['template', ...flags, '--', name, './chart'], {
    KUBECONFIG: devNull,
    HELM_NO_PLUGINS: '1',
    HELM_DEBUG: 'false',
  });
}

export function renderChart(release: Release, reading: Reading): Promise<Content> {
  const bundle = new Bundle(reading);
  const render = async (): Promise<Content> => {
    const flags = flagsOf(release, bundle, reading);
    const chart = await bundleChart(bundle, 'chart', release.chart, reading);
    const output = await runHelmTemplate(bundle, flags, release.name);
    const remarks = new Remarks();
    const manifests = output.split(/^---\r?\n(?=# Source: )/m).flatMap((text) => {
      const source = /^# Source: (.+)/.exec(text)?.[1] ?? '';
      const name = templateIn(bundle, chart, source);
      const file = reading.show(bundle.pathOf(name)!);
      return text
        .split(/^(?=---(?:\s|$))/m)
        .flatMap((part) => traced(part, { source, file, text: bundle.textOf(name)! }, remarks));
    });
    const [problem] = remarks.problems;
    if (problem)
      throw new Broken(
        'render-failed',
        `what ${problem.file}:${problem.line} renders is not valid: ${problem.message}`,
      );
    return { manifests, files: bundle.files, remarks };
  };
  return reading.once(['helm', release], () => claiming(() => bundle.files, render));
}

function flagsOf(release: Release, bundle: Bundle, { config }: Reading): string[] {
  const { kubeVersion = config.helm?.kubeVersion, apiVersions = [], set = [], setString = [], setFile = [] } = release;
  const stored = (name: string, values: Values): string => {
    if ('path' in values) bundle.copy(name, values.path);
    else bundle.write(name, values.text);
    return name;
  };
  return [
    `--namespace=${release.namespace}`,
    ...(release.skipCrds ? [] : ['--include-crds']),
    ...(release.skipSchema ? ['--skip-schema-validation'] : []),
    ...(kubeVersion ? [`--kube-version=${kubeVersion}`] : []),
    ...[...(config.helm?.apiVersions ?? []), ...apiVersions].map((version) => `--api-versions=${version}`),
    ...release.values.map((values, index) => `--values=${stored(`values-${index + 1}.yaml`, values)}`),
    ...set.map((pair) => `--set=${pair}`),
    ...setString.map((pair) => `--set-string=${pair}`),
    // A comma or an equals sign in the key would let it name any file.
    ...setFile.map(
      (entry, index) => `--set-file=${entry.key.replace(/\\*([,=])/g, '\\$1')}=${stored(`file-${index}`, entry)}`,
    ),
  ];
}

/** The manifests of one rendered document, with origins in the template. */
function traced(
  rendered: string,
  template: { source: string; file: string; text: string },
  remarks: Remarks,
): Manifest[] {
  const { file } = template;
  let lines: ((line: number) => number) | undefined;
  const inTemplate = (line: number): number => (lines ??= templateLines(rendered, template.text))(line);
  const own = new Remarks();
  const manifests = parseDocuments(rendered, file, own).flatMap((document) => {
    const isEmpty = isRecord(document.value) && Object.keys(document.value).length === 0;
    return isEmpty ? [] : manifestsIn(document, own);
  });
  for (const problem of own.problems) remarks.problems.push({ ...problem, line: inTemplate(problem.line ?? 1) });
  for (const note of own.assumed)
    remarks.assumed.push({ ...note, origin: { file, line: inTemplate(note.origin?.line ?? 1) } });
  return manifests.map((manifest) => ({
    ...manifest,
    template: template.source,
    origin: {
      file,
      // Few objects are ever reported, so the others are not aligned.
      get line(): number {
        return inTemplate(manifest.origin.line);
      },
    },
    lineOf: (path: Path) => inTemplate(manifest.lineOf!(path)),
  }));
}
