import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { counted } from '../../../model/phrases.ts';
import type { PageFinding, PhaseView, Report } from '../../data/page-data.ts';
import { FindingBody, FindingTitle } from '../common/finding.tsx';
import { useKeys } from '../common/keyboard.ts';
import { PhaseSwitch } from '../common/phase-switch.tsx';
import { findingRoute, hrefOf, navigate, NOTHING_SELECTED, type Route } from '../common/route.ts';
import { useStored } from '../common/stored.ts';
import { Banner, capitalised, Icon } from '../common/widgets.tsx';
import { findingArrows, waitArrows, type Arrow } from './arrows.ts';
import { Canvas } from './canvas.tsx';
import { visibleSections, type Folding } from './folding.ts';
import { GraphIndex } from './graph-index.ts';
import { OrderContext, useOrder, type OrderState } from './order-context.ts';
import { ArrowDetails, CardDetails, Legend } from './side-panel.tsx';

const UNTOUCHED: { object?: string; folding: Folding } = { folding: { pages: {} } };

/** Each phase and each finding has its own folds, and a newly selected object is never left under one. */
function useFolding(
  graphIndex: GraphIndex,
  route: Route,
  selected: number | undefined,
): [Folding, (folding: Folding) => void] {
  const { subject, phase, finding, object } = route;
  const [kept, keep] = useStored(`folds ${hrefOf({ subject, phase, finding })}`, UNTOUCHED);
  const folding = useMemo(() => {
    if (kept.object === object) return kept.folding;
    const line = graphIndex.ancestryOf(selected).map((card) => graphIndex.picture.cards[card]!);
    const above = new Set([...line.map(({ lane }) => graphIndex.laneKey(lane)), ...line.slice(1).map(({ id }) => id)]);
    const open = Object.entries(kept.folding.pages).filter(([key, pages]) => pages > 0 || !above.has(key));
    return { ...kept.folding, pages: Object.fromEntries(open) };
  }, [kept, object, graphIndex, selected]);
  return [folding, (changed) => keep({ object, folding: changed })];
}

export function OrderTab({ report: { pictures, findings }, route }: { report: Report; route: Route }): VNode {
  const picture = pictures.find(({ id }) => id === route.phase)!;
  const graphIndex = useMemo(() => new GraphIndex(picture), [picture]);
  const finding = findings[Number(route.finding) - 1];
  const selected = graphIndex.find(route);
  const [folding, fold] = useFolding(graphIndex, route, selected);
  const sections = useMemo(
    () => visibleSections(graphIndex, folding, { focus: finding?.cards, selected }),
    [graphIndex, folding, finding, selected],
  );
  const { drawn, undrawn } = useMemo(() => {
    const visible = new Set(sections.flatMap(({ cards }) => cards));
    return finding
      ? { drawn: findingArrows(finding, graphIndex, visible), undrawn: 0 }
      : waitArrows(graphIndex, visible, selected);
  }, [sections]);
  const chosen = drawn.find(({ from, to, steps }) =>
    steps ? steps.includes(Number(route.step) - 1) : from === selected && picture.cards[to]!.id === route.on,
  );
  const faults = findings.filter((one) => one.picture === picture.id && one.isFault);
  const state: OrderState = {
    graphIndex,
    findings,
    route,
    selected,
    lit: finding && new Set([...finding.cards, selected ?? -1]),
    flagged: new Set(
      finding?.cards ?? faults.flatMap(({ cards }) => cards.flatMap((card) => graphIndex.ancestryOf(card))),
    ),
    openStacks: new Set(sections.map(({ stack }) => stack)),
    unfold: ({ key, pages }) => fold({ ...folding, pages: { ...folding.pages, [key]: pages } }),
  };

  const whole = { ...route, ...NOTHING_SELECTED, finding: undefined };
  const next = findingRoute(route, (Number(route.finding) || 0) % findings.length);
  const foldAll = (all: boolean) => (): void => fold({ pages: {}, all });
  useKeys({
    Escape: () => navigate(route.object || route.step ? { ...route, ...NOTHING_SELECTED } : whole),
    n: () => findings.length > 0 && navigate(next),
    '+': foldAll(true),
    '-': foldAll(false),
  });
  const explained = finding ?? findings.find((one) => one.rootCause && one.picture === picture.id);
  return (
    <OrderContext.Provider value={state}>
      <main class="order">
        <div class="picture">
          <div class="toolbar">
            <PhaseSwitch pictures={pictures} route={route} />
            <span class="aside basis">
              {objectCountOf(picture)}
              {undrawn > 0 && ` · ${counted(undrawn, 'wait')} not drawn: select an object to see its own`}
              {route.object && selected === undefined && ` · ${route.object} is not part of this phase`}
            </span>
            {finding && findings.length > 1 && (
              <a class="quiet" href={hrefOf(next)}>
                {findings[Number(next.finding) - 1]!.change === 'reordered' ? 'Next change' : 'Next finding'}
              </a>
            )}
            {finding && (
              <a class="quiet" href={hrefOf(whole)}>
                Whole order
              </a>
            )}
            <button class="quiet" onClick={foldAll(true)}>
              Unfold all
            </button>
            <button class="quiet" onClick={foldAll(false)}>
              Fold all
            </button>
          </div>
          {finding && !finding.rootCause && <Headline finding={finding} />}
          <Canvas sections={sections} arrows={drawn} chosen={chosen} tone={finding?.tone} />
        </div>
        <aside class="details" aria-label="Details" key={`${route.finding} ${route.object} ${route.on}`}>
          {selected !== undefined && (
            <a class="quiet square close" href={hrefOf({ ...route, ...NOTHING_SELECTED })} aria-label="Close">
              <Icon shape="failed" />
            </a>
          )}
          {chosen && !finding ? (
            <ArrowDetails arrow={chosen} />
          ) : selected !== undefined ? (
            <CardDetails card={selected} />
          ) : explained && explained.change !== 'reordered' ? (
            <FindingDetails finding={explained} chosen={chosen} />
          ) : (
            <Legend />
          )}
        </aside>
      </main>
    </OrderContext.Provider>
  );
}

function objectCountOf({ objects, cards }: PhaseView): string {
  const { inPhase = cards.length, inInput = inPhase } = objects ?? {};
  if (inPhase >= inInput) return counted(inPhase, 'object');
  return `${inPhase.toLocaleString('en')} of ${counted(inInput, 'object')} in this phase`;
}

function Headline({ finding }: { finding: PageFinding }): VNode {
  const { tone, message, steps, isLoop, cards, hops, change } = finding;
  if (change === 'reordered')
    return (
      <Banner
        tone={tone}
        shape="reordered"
        label="Change"
        title="The order changes"
        text={`${capitalised(message)}.`}
      />
    );
  if (change === 'fixed')
    return (
      <Banner tone={tone} label="Finding" title={`Fixed: ${message}`} text={`Before the change: ${steps[0]?.text}.`} />
    );
  const loop = isLoop && cards.length > 1 ? `: ${counted(cards.length, 'object')} wait for each other` : '';
  // The first step is the need. What contradicts it is a wait between two steps, or else the link that closes the
  // cycle.
  const against = (isLoop ? ((hops.find((hop) => hop.steps.length > 1) ?? hops.at(-1))?.steps ?? []) : []).filter(
    (step) => step > 0,
  );
  const contrast = against.length > 0 ? `, but ${against.map((step) => steps[step]!.text).join(', and ')}` : '';
  const missing = hops.some((hop) => hop.steps.length === 0) ? ', and nothing keeps the two in order' : '';
  const text = `${steps[0]?.text ?? ''}${missing}${contrast}.`;
  return (
    <Banner
      tone={tone}
      shape={isLoop ? 'loop' : 'warning'}
      label="Finding"
      title={capitalised(message) + loop}
      text={text}
    />
  );
}

function FindingDetails({ finding, chosen }: { finding: PageFinding; chosen?: Arrow }): VNode {
  const { findings, route } = useOrder();
  const linkTo = (step: number): string =>
    hrefOf({ ...route, finding: String(findings.indexOf(finding) + 1), step: String(step + 1) });
  return (
    <>
      <FindingTitle finding={finding} />
      <FindingBody finding={finding} linkTo={linkTo} marked={chosen?.steps ?? [Number(route.step) - 1]} />
    </>
  );
}
