// Parses what Helm printed, and traces each object to the line of its template.
import { isRecord, type Path } from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { LoadMessages } from '../../result/result.ts';
import { parseSharedDocuments } from '../../yaml/documents.ts';
import { manifestsIn } from '../../yaml/manifests.ts';
import type { Sandbox } from '../sandbox.ts';
import { templateIn, type CopiedChart } from './chart-files.ts';
import { templateLines } from './template-lines.ts';

/** `output` is what one template rendered to, under its `# Source:` comment. */
export function renderedManifests(
  output: string,
  { sandbox, chart }: { sandbox: Sandbox; chart: CopiedChart },
  context: LoadContext,
  messages: LoadMessages,
): Manifest[] {
  const source = /^# Source: (.+)/.exec(output)?.[1] ?? '';
  const name = templateIn(sandbox, chart, source);
  const template = { source, file: context.show(sandbox.paths.get(name)!), text: sandbox.textOf(name)! };
  return output
    .split(/^(?=---(?:\s|$))/m)
    .flatMap((part) => manifestsWithOrigins(part, template, messages, context.options.lenient));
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
