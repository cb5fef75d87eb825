//! The relocatable device code in an object's `__nv_relfatbin` section.
//! NVIDIA does not document the layout. What does not fit it is unknown, never absent.

use std::io::Read;

use forelink_model::{Binding, GpuCode, GpuTarget};

use super::DeviceMember;
use super::elf::{Elf, Entry};
use forelink_model::names::demangled;

const MAGIC: u32 = 0xBA55_ED50;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
const MAX_UNPACKED_BYTES: u64 = 512 << 20;
/// LZ4 never packs better than this, so a larger stated size is a lie that must not be allocated.
const MAX_LZ4_RATIO: u64 = 256;

/// One architecture's code.
struct Image<'a> {
    target: GpuTarget,
    payload: &'a [u8],
    flags: u64,
    unpacked_size: u64,
}

fn number(bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
    Some(
        bytes.get(offset..offset + size)?.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte)),
    )
}

/// A header that states its own size and its payload's: that payload, and what follows it.
fn split(bytes: &[u8], header_size: u64, payload_size: u64) -> Option<(&[u8], &[u8])> {
    let start = usize::try_from(header_size).ok().filter(|size| *size >= 16)?;
    bytes.get(start..)?.split_at_checked(usize::try_from(payload_size).ok()?)
}

/// The images of one container.
fn images(mut entries: &[u8]) -> Option<Vec<Image<'_>>> {
    let mut images = Vec::new();
    while !entries.is_empty() {
        let field = |offset, size| number(entries, offset, size);
        let (payload, rest) = split(entries, field(4, 4)?, field(8, 8)?)?;
        let code = match field(0, 2)? {
            1 => GpuCode::Ptx,
            2 => GpuCode::Sass,
            _ => GpuCode::Lto,
        };
        let flags = field(40, 8)?;
        let payload = if flags & (LZ4 | ZSTD) == 0 {
            payload
        } else {
            payload.get(..usize::try_from(field(16, 4)?).ok()?)?
        };
        let target = GpuTarget { architecture: u16::try_from(field(28, 4)?).ok(), code, word: None };
        images.push(Image { target, payload, flags, unpacked_size: field(56, 8)? });
        entries = rest;
    }
    Some(images)
}

impl Image<'_> {
    fn unpack(&self) -> Option<Vec<u8>> {
        let size = self.unpacked_size.min(MAX_UNPACKED_BYTES);
        if self.flags & LZ4 != 0 {
            let size = size.min(self.payload.len() as u64 * MAX_LZ4_RATIO);
            return lz4_flex::block::decompress(self.payload, usize::try_from(size).ok()?).ok();
        }

        let mut bytes = Vec::new();
        if self.flags & ZSTD != 0 {
            ruzstd::decoding::StreamingDecoder::new(self.payload)
                .ok()?
                .take(size)
                .read_to_end(&mut bytes)
                .ok()?;
        } else {
            bytes.extend(self.payload);
        }
        Some(bytes)
    }
}

pub fn read(section: &[u8], member: u32) -> DeviceMember {
    let mut device = DeviceMember { member, ..DeviceMember::default() };
    device.is_complete = !section.is_empty() && read_containers(section, &mut device).is_some();
    device
}

/// What the `.nv_fatbin` section of a program holds code for.
pub fn targets(mut section: &[u8]) -> Option<Vec<GpuTarget>> {
    let mut targets = Vec::new();
    while !section.is_empty() {
        let (images, rest) = container(section)?;
        targets.extend(images.iter().map(|image| image.target));
        section = rest;
    }
    Some(targets)
}

/// The images of the first container, and what follows its padding.
fn container(section: &[u8]) -> Option<(Vec<Image<'_>>, &[u8])> {
    number(section, 0, 4).filter(|magic| *magic == u64::from(MAGIC))?;
    let (entries, rest) = split(section, number(section, 6, 2)?, number(section, 8, 8)?)?;
    Some((images(entries)?, &rest[rest.iter().take_while(|byte| **byte == 0).count()..]))
}

fn read_containers(mut section: &[u8], device: &mut DeviceMember) -> Option<()> {
    while !section.is_empty() {
        let (images, rest) = container(section)?;
        device.targets.extend(images.iter().map(|image| image.target));
        // Every architecture's cubin has the same symbols, so the smallest serves.
        let cubin = images
            .iter()
            .filter(|image| image.target.code == GpuCode::Sass)
            .min_by_key(|image| image.unpacked_size)?;
        Elf::parse(cubin.unpack()?.as_slice()).ok()?.symbols(|entry| add_symbol(device, &entry)).ok()?;
        section = rest;
    }
    Some(())
}

fn add_symbol(device: &mut DeviceMember, Entry { name, is_defined, binding }: &Entry) {
    let is_the_drivers = matches!(*name, "vprintf" | "vfprintf" | "malloc" | "free")
        || ["__", ".", "$", "cnp"].iter().any(|start| name.starts_with(start));
    if *is_defined {
        device.definitions.push((demangled(name), *binding));
    } else if *binding != Binding::Weak && !is_the_drivers {
        device.needs.push(demangled(name));
    }
}
