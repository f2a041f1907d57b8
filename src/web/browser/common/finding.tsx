import type { VNode } from 'preact';
import type { PageFinding } from '../../data/page-data.ts';
import { hrefOf } from './route.ts';
import { Badge, Banner, capitalised, FileLocation, Icon, Paged, Prose, ReasonText } from './widgets.tsx';

export function FindingTitle({ finding: { tone, kind, code, tags } }: { finding: PageFinding }): VNode {
  return (
    <p class="labels">
      <Badge tone={tone}>{kind}</Badge>
      {code && <code>{code}</code>}
      {tags?.map((tag) => (
        <span class="tag">{tag}</span>
      ))}
    </p>
  );
}

interface Props {
  finding: PageFinding;
  linkTo: (step: number) => string | undefined;
  marked?: readonly number[];
}

/** Shows the chain as the terminal prints it, numbered like its arrows. */
export function FindingBody({ finding, linkTo, marked = [] }: Props): VNode {
  const { steps, isLoop, remarks, help, edits, repairs = [], tone, change } = finding;
  return (
    <>
      {change === 'fixed' && <p class="remark">Before the change:</p>}
      <ol class={`steps ${tone}`}>
        {steps.map((step, index) => (
          <li class={marked.includes(index) ? 'marked' : undefined} aria-current={marked.includes(index) || undefined}>
            <span class="number">{index + 1}</span>
            <a href={step.subject ? hrefOf({ subject: step.subject }) : linkTo(index)}>{step.text}</a>
            <ReasonText {...step} />
          </li>
        ))}
        {isLoop && (
          <li class="closing">
            <Icon shape="loop" /> and so back to 1
          </li>
        )}
      </ol>
      {help && (
        <div class="help">
          <b>Help</b>
          <Prose text={capitalised(help)} />
          <Paged items={edits ?? []} size={6}>
            {({ text, place }) => (
              <p class="remark">
                {text} <FileLocation place={place} />
              </p>
            )}
          </Paged>
        </div>
      )}
      {repairs.length > 0 && <Repairs repairs={repairs} />}
      {remarks?.map((remark) => (
        <p class="remark">{capitalised(remark)}</p>
      ))}
    </>
  );
}

function Repairs({ repairs }: { repairs: NonNullable<PageFinding['repairs']> }): VNode {
  return (
    <div class="help">
      <b>Repairs, the safest first</b>
      <ol>
        {repairs.map(({ risk, text, command, leaves }) => (
          <li>
            {risk !== 'safe' && <Badge tone="warn">{risk}</Badge>} <Prose text={text} />
            {command && <pre>{command}</pre>}
            {leaves && <p class="because">Leaves behind: {leaves}</p>}
          </li>
        ))}
      </ol>
    </div>
  );
}

export function RootCauseBanner({ finding: { rootCause, message, tone } }: { finding: PageFinding }): VNode {
  return (
    <Banner tone={tone} label="Root cause" title={`Root cause: ${rootCause}`} text={message !== rootCause && message} />
  );
}
