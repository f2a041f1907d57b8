import type * as v from 'valibot';
import { fieldName } from '../../kube/field-path.ts';
import type { Path } from '../../model/json.ts';
import { didYouMean } from '../../model/spelling.ts';

interface Shape {
  readonly type: string;
  readonly entries?: Readonly<Record<string, Shape>>;
  readonly wrapped?: Shape;
  readonly item?: Shape;
  readonly value?: Shape;
}

/** Turns a validation issue into a message and the path of its field. */
export function explainIssue(schema: Shape, issue: v.BaseIssue<unknown>): { path: Path; message: string } {
  const path = (issue.path ?? []).map(({ key }) => key as string | number);
  const field = fieldName(path);
  if (issue.expected === 'never') {
    const known = Object.keys(shapeAt(schema, path.slice(0, -1))?.entries ?? {});
    const hint = didYouMean(String(path.at(-1)), known) || `; the keys here are ${known.join(', ')}`;
    return { path, message: `unknown key ${field}${hint}` };
  }
  if (issue.input === undefined) return { path, message: `${field} is missing` };
  const detail = issue.message.startsWith('Invalid') ? `expected ${issue.expected?.toLowerCase()}` : issue.message;
  return { path, message: `${field || 'the file'}: ${detail}` };
}

function shapeAt(root: Shape, path: Path): Shape | undefined {
  let shape: Shape | undefined = root;
  for (const step of path) {
    const child: Shape | undefined = shape?.entries?.[step] ?? shape?.item ?? shape?.value;
    shape = child?.wrapped ?? child;
  }
  return shape;
}
