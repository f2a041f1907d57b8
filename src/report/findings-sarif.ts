import { createHash } from 'node:crypto';
import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import { originOfFinding } from '../check/findings/finding.ts';
import { newPartOf, type Review, type ReviewedFinding } from '../check/review.ts';
import { CODES } from '../model/finding-codes.ts';
import type { Note } from '../model/need.ts';
import type { Origin } from '../model/object.ts';
import { unreadItem } from './findings-brief.ts';
import { findingMessageLines } from './findings-wording.ts';
import { plain } from './text-format.ts';

const RULE_IDS = Object.keys(CODES);

/** SARIF 2.1.0. For a change, it holds only what is new. */
export function findingsSarif(review: Review, version: string): object {
  const { findings, unread, warnings } = newPartOf(review);
  const rules = Object.entries(CODES).map(([id, text]) => ({
    id,
    shortDescription: { text },
    help: { text: `${text} Run \`tideway explain ${id}\` for more.` },
  }));
  return {
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [
      {
        tool: { driver: { name: 'tideway', version, rules } },
        invocations: [
          {
            executionSuccessful: true,
            toolExecutionNotifications: [
              ...unread.map((note) => ({ ...note, message: unreadItem(note).text })),
              ...warnings,
            ].map(notificationOf),
          },
        ],
        results: findings.map(resultOf),
      },
    ],
  };
}

function resultOf(finding: ReviewedFinding): object {
  const { code, message, chain, severity, change, accepted, signatures, phase, kind } = finding;
  const steps = chain.map(({ text, origin }) => ({
    location: { ...locationsOf(origin)[0], message: messageOf([text]) },
  }));
  return {
    ruleId: code,
    ruleIndex: RULE_IDS.indexOf(code),
    level: severity,
    message: messageOf([`${message}.`, ...findingMessageLines(finding)]),
    locations: locationsOf(originOfFinding(finding)),
    codeFlows: [{ threadFlows: [{ locations: steps }] }],
    partialFingerprints: { 'cause/v1': createHash('sha256').update(signatures.toSorted()[0]!).digest('hex') },
    baselineState: change,
    suppressions: accepted && [{ kind: 'external', justification: accepted.reason }],
    properties: { phase, kind },
  };
}

function notificationOf({ code, message, object, origin = object?.origin }: Note): object {
  return { level: 'warning', descriptor: { id: code }, message: messageOf([message]), locations: locationsOf(origin) };
}

/** SARIF reads `[text](target)` in a message as a link, and `{0}` as a placeholder. */
function messageOf(lines: readonly string[]): { text: string } {
  return { text: lines.map(plain).join('\n').replaceAll('](', '] (').replace(/[{}]/g, '$&$&') };
}

function locationsOf(origin: Origin | undefined): object[] {
  if (!origin) return [];
  const { file, line } = origin;
  const uri = isAbsolute(file) ? pathToFileURL(file).href : file.split(/[\\/]/).map(encodeURIComponent).join('/');
  return [{ physicalLocation: { artifactLocation: { uri }, region: { startLine: line } } }];
}
