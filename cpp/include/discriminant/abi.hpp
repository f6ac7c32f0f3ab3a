#pragma once

// The C++ interface is in the inline namespace `discriminant::DISCRIMINANT_ABI`, which programs
// need not name. A release that changes a type's layout also changes this name, so a program that
// was not recompiled fails to link instead of misreading an object.
#define DISCRIMINANT_ABI v3
