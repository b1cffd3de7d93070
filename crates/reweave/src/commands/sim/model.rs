//! The flags of `sim` for switches and links.

use std::str::FromStr;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use reweave_fabric::{Fabric, Part};
use reweave_sim::{Model, Switching};

/// Makes the default packet InfiniBand's 4 KiB, and a hop 0.1 microseconds at HDR.
const FLIT_BITS_FOR_STEPS: u32 = 4096;

#[derive(Debug, Args)]
#[command(next_help_heading = "Switches and links")]
pub(super) struct ModelArgs {
    /// Virtual channels on a link [default: 2, or what the router needs]
    #[arg(long, value_name = "N")]
    vcs: Option<u8>,
    /// Flits in the buffer of a virtual channel
    #[arg(long, value_name = "FLITS", default_value_t = Model::default().buffer)]
    buffer: u32,
    /// Flits in a packet
    #[arg(long, value_name = "FLITS", default_value_t = Model::default().packet)]
    packet: u32,
    /// Whether a packet needs room for one flit or for all before it moves on
    #[arg(long, value_enum, default_value_t)]
    switching: SwitchingArg,
    /// Cycles on every cable, or on one, or on all of a switch's; may be repeated [default: 1]
    #[arg(long, value_name = "[PART=]N")]
    link_delay: Vec<String>,
    /// The share of bits that are wrong (1e-6) on every cable, on one, or on all of a switch's. A
    /// link sends such a flit again; may be repeated
    #[arg(long, value_name = "[PART=]RATE")]
    bit_errors: Vec<String>,
    /// Bits in a flit [default: 128, or 4096 for jobs in steps]
    #[arg(long, value_name = "BITS")]
    flit_bits: Option<u32>,
    /// Let any packet take any virtual channel, to show the deadlock that classes prevent
    #[arg(long)]
    allow_deadlock: bool,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum SwitchingArg {
    #[default]
    Wormhole,
    CutThrough,
}

impl ModelArgs {
    pub(super) fn bit_errors(&self, fabric: &Fabric) -> Result<Vec<(Option<Part>, f64)>> {
        let flag = ("--bit-errors", "RATE must be as in 1e-6");
        let mut rates = by_part(&self.bit_errors, flag, fabric)?;
        rates.sort_by_key(|(part, _)| part.is_some());
        Ok(rates)
    }

    pub(super) fn model(&self, fabric: &Fabric, in_steps: bool) -> Result<Model> {
        let mut model = Model::default();
        let usual = if in_steps {
            FLIT_BITS_FOR_STEPS
        } else {
            model.flit_bits
        };
        model.flit_bits = self.flit_bits.unwrap_or(usual);
        model.vcs = self.vcs;
        model.buffer = self.buffer;
        model.packet = self.packet;
        model.allow_deadlock = self.allow_deadlock;
        model.switching = match self.switching {
            SwitchingArg::Wormhole => Switching::Wormhole,
            SwitchingArg::CutThrough => Switching::CutThrough,
        };
        let flag = ("--link-delay", "N must be from 1 to 10000");
        for (part, cycles) in by_part(&self.link_delay, flag, fabric)? {
            match part {
                None => model.link_delay = cycles,
                Some(part) => model.cable_delays.push((part, cycles)),
            }
        }
        Ok(model)
    }
}

/// Reads the values of a flag, each `[PART=]VALUE`. `rule` says what a value must be.
fn by_part<T: Copy + FromStr>(
    texts: &[String],
    (flag, rule): (&'static str, &str),
    fabric: &Fabric,
) -> Result<Vec<(Option<Part>, T)>> {
    let mut values = Vec::new();
    for text in texts {
        let (name, value) = text.rsplit_once('=').unzip();
        let value = value.unwrap_or(text).parse().ok();
        let value = value.with_context(|| format!("{flag} {text:?}: {rule}"))?;
        match name {
            None => values.push((None, value)),
            Some(name) => {
                let parts = fabric.parts_named(name).context(flag)?;
                values.extend(parts.into_iter().map(|part| (Some(part), value)));
            }
        }
    }
    Ok(values)
}
