//! Picks an engine, runs it, and has the result proved.

use reweave_fabric::{Fabric, LidLimit, Tables};
use reweave_prove::{Proven, Scope, Verdict, prove};
use reweave_shape::{Bridge, Shape, Tree, recognise};
use thiserror::Error;

use crate::{Engine, Options, bridge, dimension_order, general, tree};

/// Proved tables, and how they came about.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Routed {
    /// The tables with their certificate.
    pub proven: Proven,
    /// The engine that made them.
    pub engine: Engine,
    /// Why it was that engine, as a clause.
    pub reason: String,
    /// Why the shape's own engine could not be used, if it could not. Show this as a warning.
    pub fallback: Option<String>,
    /// The shape of the wiring.
    pub shape: Shape,
}

/// Why there are no tables.
#[derive(Clone, Debug, Error)]
#[non_exhaustive]
pub enum RouteError {
    /// The fabric is too large for forwarding tables.
    #[error(transparent)]
    LidLimit(#[from] LidLimit),
    /// The engine that was asked for cannot route this fabric.
    #[error("the {engine} engine does not fit: {reason}")]
    Misfit {
        /// The engine.
        engine: Engine,
        /// What is in its way.
        reason: String,
    },
    /// The general engine's tables failed the proof, which is a defect in Reweave.
    #[error("the general engine's tables failed the proof; please report this:\n{0}")]
    Unproved(Box<Verdict>),
}

/// Computes and proves tables for the parts of `fabric` that work. Each island is routed by itself.
///
/// # Errors
/// If the fabric is past the LID limit, or the engine in `options` does not fit it.
pub fn route(fabric: &Fabric, options: &Options) -> Result<Routed, RouteError> {
    fabric.check_lids()?;
    route_as(fabric, &recognise(fabric), options)
}

/// As [`route`], for a caller that has recognised the shape already.
///
/// # Errors
/// As [`route`].
///
/// # Panics
/// Perhaps, if `shape` is that of another wiring.
pub fn route_as(fabric: &Fabric, shape: &Shape, options: &Options) -> Result<Routed, RouteError> {
    fabric.check_lids()?;
    let mut engine = options.engine.unwrap_or_else(|| own_engine(shape));
    let mut reason = match options.engine {
        Some(_) => "it was asked for".to_owned(),
        None => format!("the wiring is {}", in_words(shape)),
    };
    let mut fallback = None;
    let proven = match run(engine, fabric, shape, options.scope) {
        Err(misfit @ RouteError::Misfit { .. }) if options.engine.is_none() => {
            engine = Engine::General;
            reason = format!("{reason}, but {misfit}");
            fallback = Some(misfit.to_string());
            run(engine, fabric, shape, options.scope)
        }
        result => result,
    }?;
    Ok(Routed {
        proven,
        engine,
        reason,
        fallback,
        shape: shape.clone(),
    })
}

fn own_engine(shape: &Shape) -> Engine {
    match shape {
        Shape::Bridge(_) => Engine::Bridge,
        Shape::FatTree(_) | Shape::TwoWay(_) => Engine::FatTree,
        _ if shape.lattice().is_some_and(dimension_order::suits) => Engine::DimensionOrder,
        _ => Engine::General,
    }
}

fn in_words(shape: &Shape) -> String {
    let name = shape.to_string();
    let number = name
        .split(|c: char| !c.is_ascii_digit())
        .next()
        .unwrap_or_default();
    let vowel = name.starts_with(['i', '8']) || ["11", "18"].contains(&number);
    format!("{} {name}", if vowel { "an" } else { "a" })
}

fn run(engine: Engine, fabric: &Fabric, shape: &Shape, scope: Scope) -> Result<Proven, RouteError> {
    let misfit = |reason| RouteError::Misfit { engine, reason };
    let tables = tables(engine, fabric, shape, scope).map_err(misfit)?;
    prove(fabric, tables, scope).map_err(|verdict| match engine {
        Engine::General => RouteError::Unproved(verdict),
        _ => misfit(flaw(&verdict).to_owned()),
    })
}

fn tables(engine: Engine, fabric: &Fabric, shape: &Shape, scope: Scope) -> Result<Tables, String> {
    let not = |wanted: &str| format!("the wiring is {}, not {wanted}", in_words(shape));
    match (engine, shape) {
        (Engine::Bridge, Shape::Bridge(layout)) => bridge::route(fabric, layout),
        (Engine::Bridge, _) => {
            bridge::route(fabric, &Bridge::of(fabric).ok_or_else(|| not("a bridge"))?)
        }
        (Engine::FatTree, _) => {
            let layout = shape.tree().cloned().or_else(|| Tree::of(fabric));
            Ok(tree::route(
                fabric,
                &layout.ok_or_else(|| not("a fat tree"))?,
                scope,
            ))
        }
        (Engine::DimensionOrder, _) => {
            let layout = shape
                .lattice()
                .filter(|lattice| dimension_order::suits(lattice));
            dimension_order::route(
                fabric,
                layout.ok_or_else(|| not("a hypercube, mesh or HyperX"))?,
            )
        }
        (Engine::General, _) => Ok(general::route(fabric)),
    }
}

fn flaw(verdict: &Verdict) -> &'static str {
    match verdict.scope {
        _ if verdict.deadlock_free() => "its rule leaves some switches without a route",
        Scope::Adapters => "its paths between these adapters could deadlock",
        Scope::IncludeSwitches => "its paths could deadlock once those of switches are included",
    }
}
